"""Documents as paragraphs and sentences, and outputs lined up with them."""

from itertools import groupby

from evalplatform.corpus.models import Output, Segment, Source
from generation.sentences import split_paragraphs, split_sentences


def make_segments(source: Source) -> list[Segment]:
    """The document's sentences, unsaved."""
    sentences = [
        (number, sentence)
        for number, paragraph in enumerate(split_paragraphs(source.text))
        for sentence in split_sentences(paragraph)
    ]
    return [
        Segment(source=source, index=index, paragraph=paragraph, text=text)
        for index, (paragraph, text) in enumerate(sentences)
    ]


def source_paragraphs(source: Source) -> list[str]:
    """Prefetch `segments` when calling this for many sources."""
    by_paragraph = groupby(source.segments.all(), key=lambda segment: segment.paragraph)
    joined = [" ".join(segment.text for segment in segments) for _, segments in by_paragraph]
    written = split_paragraphs(source.text)
    # Joining sentences puts spaces into scripts that have none, so the text as written comes first.
    return written if len(written) == len(joined) or not joined else joined


def output_paragraphs(output: Output, count: int) -> list[str] | None:
    """The output's text for each of its source's `count` paragraphs, or None if they cannot be told."""
    if output.parts:
        return [
            " ".join(part["text"] for part in output.parts if part["paragraph"] == number and part["text"])
            for number in range(count)
        ]
    if count == 1:
        return [output.text]
    paragraphs = split_paragraphs(output.text)
    return paragraphs if len(paragraphs) == count else None

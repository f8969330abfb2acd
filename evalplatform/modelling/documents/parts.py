"""How an output's alignment with its source is stored, and read back for the library.

Each of `Output.parts` is one source paragraph. Its "sentences" has an entry for each sentence of that
paragraph: {"output": what it became, "operation": its label, "added": positions of new material}.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from django.db.models import QuerySet

from evalplatform.corpus.models import Dataset, Output, Source, System
from evalplatform.corpus.segments import source_paragraphs
from evalplatform.jobs.run import storable
from generation import interface
from generation.simplification.documents import AlignedDocument, AlignedSentence, DocumentSource

Entry = dict[str, Any]


def make_parts(paragraphs: Sequence[int], entries: Sequence[Entry], aligned_by: str) -> list[dict[str, Any]]:
    """From each source sentence's paragraph number and entry."""
    parts = []
    for paragraph, run in groupby(zip(paragraphs, entries, strict=True), key=lambda pair: pair[0]):
        sentences = [entry for _, entry in run]
        text = " ".join(text for entry in sentences for text in entry["output"])
        parts.append({"paragraph": paragraph, "text": text, "sentences": sentences, "aligned_by": aligned_by})
    return parts


def parts_of(output: interface.Output) -> list[dict[str, Any]]:
    """A generated output's parts, with the alignment if its method reported one."""
    if "alignment" not in output.details:
        return [{"paragraph": part.paragraph, "text": storable(part.text)} for part in output.parts]
    alignment = output.details["alignment"]
    entries = [
        {"output": list(map(storable, one["output"])), "operation": one["operation"]} for one in alignment
    ]
    return make_parts([one["paragraph"] for one in alignment], entries, output.details["aligned_by"])


def entries_of(output: Output) -> list[Entry]:
    """Empty for an output that is not aligned sentence by sentence."""
    return [entry for part in output.parts for entry in part.get("sentences", [])]


def aligned_references(dataset: Dataset, split: str = "") -> QuerySet[Output]:
    references = Output.objects.filter(source__dataset=dataset, system__kind=System.Kind.HUMAN)
    if split:
        references = references.filter(source__split=split)
    return references.filter(parts__0__has_key="sentences").order_by("source_id", "system_id", "sample")


def level_of(source: Source) -> int | None:
    """The reading level to aim for. An uploaded table gives its columns as text."""
    level = str(source.meta.get("level", ""))
    return int(level) if level in ("0", "1", "2", "3", "4") else None


def aligned_documents(references: QuerySet[Output]) -> Iterator[AlignedDocument]:
    rows = references.select_related("source").prefetch_related("source__segments")
    for reference in rows.iterator(chunk_size=500):
        source = reference.source
        sentences = tuple(
            AlignedSentence(segment.text, tuple(rewritten(entry)), entry["operation"], segment.paragraph)
            for segment, entry in zip(source.segments.all(), entries_of(reference), strict=True)
        )
        yield AlignedDocument(source.key, sentences, level_of(source))


def rewritten(entry: Entry) -> list[str]:
    """What the sentence became, without the material that was added beside it."""
    return [text for position, text in enumerate(entry["output"]) if position not in entry.get("added", ())]


def document_sources(dataset: Dataset, sources: Iterable[Source]) -> list[DocumentSource]:
    """What a simplifier reads. The oracle plan comes from each source's first aligned reference."""
    sources = list(sources)
    references = aligned_references(dataset).filter(source__in=sources).reverse()
    plans = {one.source_id: tuple(entry["operation"] for entry in entries_of(one)) for one in references}
    return [
        DocumentSource(
            key=source.key,
            text=source.text,
            paragraphs=tuple(source_paragraphs(source)),
            sentences=tuple(
                tuple(segment.text for segment in run)
                for _, run in groupby(source.segments.all(), key=lambda segment: segment.paragraph)
            ),
            level=level_of(source),
            plan=plans.get(source.pk, ()),
        )
        for source in sources
    ]

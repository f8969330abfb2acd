"""Documents whose sentences are aligned with a simpler version. Importable without torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from generation.errors import GenerationError, SourceError
from generation.interface import Source
from generation.sentences import split_paragraphs, split_sentences
from generation.simplification.alignment import align_by_labels
from generation.simplification.labels import OPERATIONS, label_sentence

LEVELS = range(5)
# What the paper asks of a model that knows levels, on a document that has none.
DEFAULT_LEVEL = 3


@dataclass(frozen=True)
class DocumentSource(Source):
    """A document to simplify, with what a plain source cannot say."""

    sentences: tuple[tuple[str, ...], ...] = ()
    """Each paragraph's sentences, where the data has already split them."""
    level: int | None = None
    """The reading level to aim for."""
    plan: tuple[str, ...] = ()
    """The oracle plan: an operation for each sentence."""


@dataclass(frozen=True)
class AlignedSentence:
    text: str
    simple: tuple[str, ...]
    """The sentences that it became. Empty for a deletion."""
    operation: str
    paragraph: int = 0


@dataclass(frozen=True)
class AlignedDocument:
    key: str
    sentences: tuple[AlignedSentence, ...]
    level: int | None = None
    """The reading level of the simple version."""

    def __post_init__(self) -> None:
        place = f"Document '{self.key}'"
        if not self.sentences:
            raise GenerationError(f"{place} has no sentences.")
        if self.level is not None and self.level not in LEVELS:
            raise GenerationError(f"{place} has the reading level {self.level}. Levels run from 0 to 4.")
        if unknown := set(self.plan) - set(OPERATIONS):
            raise GenerationError(
                f"{place} has the operation '{min(unknown)}'. Use one of: {', '.join(OPERATIONS)}."
            )
        numbers = [0, *(sentence.paragraph for sentence in self.sentences)]
        if numbers != sorted(numbers):
            raise GenerationError(f"{place} has paragraph numbers that are negative or out of order.")

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "AlignedDocument":
        """From plain data, such as a reader's record. Paragraphs are renumbered from zero.

        It needs `key`, `sentences`, and either `aligned` (a list of simple sentences for each
        sentence) or `simple` with `labels`. Missing labels are derived from the alignment.
        """
        texts = record["sentences"]
        aligned = record.get("aligned")
        if aligned is None:
            aligned = align_by_labels(texts, record["simple"], record["labels"])
        labels = record.get("labels") or [label_sentence(*pair) for pair in zip(texts, aligned, strict=True)]
        paragraphs = [
            number
            for number, (_, run) in enumerate(groupby(record.get("paragraphs") or [0] * len(texts)))
            for _ in run
        ]
        rows = zip(texts, map(tuple, aligned), labels, paragraphs, strict=True)
        return cls(record["key"], tuple(AlignedSentence(*row) for row in rows), record.get("level"))

    @property
    def plan(self) -> tuple[str, ...]:
        return tuple(sentence.operation for sentence in self.sentences)

    @property
    def paragraphs(self) -> list[list[AlignedSentence]]:
        return [list(run) for _, run in groupby(self.sentences, key=lambda sentence: sentence.paragraph)]

    @property
    def simple_paragraphs(self) -> list[str]:
        """What each paragraph became. Empty where all of it was deleted."""
        return [" ".join(text for sentence in run for text in sentence.simple) for run in self.paragraphs]

    @property
    def reference(self) -> str:
        return "\n\n".join(filter(None, self.simple_paragraphs))

    def as_source(self) -> DocumentSource:
        sentences = tuple(tuple(sentence.text for sentence in run) for run in self.paragraphs)
        paragraphs = tuple(map(" ".join, sentences))
        return DocumentSource(
            self.key, "\n\n".join(paragraphs), "", paragraphs, sentences, self.level, self.plan
        )


def sentences_of(source: Source) -> Sequence[Sequence[str]]:
    """Each paragraph's sentences: the data's own if it has them."""
    if isinstance(source, DocumentSource) and source.sentences:
        return source.sentences
    return [split_sentences(paragraph) for paragraph in source.paragraphs or split_paragraphs(source.text)]


def oracle_plan(source: Source, sentences: int) -> list[str]:
    plan = source.plan if isinstance(source, DocumentSource) else ()
    if not plan:
        raise SourceError("An oracle plan needs a document that is aligned with a reference.")
    if len(plan) != sentences:
        raise SourceError(f"The oracle plan has {len(plan)} operations for {sentences} sentences.")
    if unknown := set(plan) - set(OPERATIONS):
        raise SourceError(f"The oracle plan has the unknown operation '{min(unknown)}'.")
    return list(plan)

"""Turns the files of a document import into pairs of a document and its simpler version."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

from evalplatform.intake.aligned_documents import DocumentRecord, read_aligned_documents
from evalplatform.intake.archives import NamedFile
from evalplatform.intake.leveled_articles import read_leveled_articles
from evalplatform.intake.tables import read_table
from evalplatform.modelling.documents.parts import make_parts
from generation.sentences import split_sentences
from generation.simplification.documents import AlignedDocument


@dataclass(frozen=True)
class DocumentPair:
    key: str
    article: str
    meta: dict[str, Any]
    paragraphs: list[list[str]]
    reference: str
    # Empty until the pair is aligned.
    parts: list[dict[str, Any]]

    @property
    def text(self) -> str:
        return "\n\n".join(map(" ".join, self.paragraphs))


def read_pairs(files: Sequence[NamedFile], report: Callable[[str], None]) -> list[DocumentPair]:
    """Files with a pair_id column hold aligned documents. Any other holds leveled articles."""
    pairs: list[DocumentPair] = []
    leveled = []
    for file in files:
        report(f"Reading {file.name}")
        if not file.name.lower().endswith(".txt") and read_table(file.path, name=file.name).find("pair_id"):
            pairs += map(_aligned_pair, read_aligned_documents(file.path, name=file.name))
        else:
            leveled.append(file)
    for article, versions in read_leveled_articles(leveled).items():
        pairs += _leveled_pairs(article, versions)
    return pairs


def _aligned_pair(record: DocumentRecord) -> DocumentPair:
    document = AlignedDocument.from_record(asdict(record))
    entries = [{"output": list(one.simple), "operation": one.operation} for one in document.sentences]
    aligned_by = "labels" if record.aligned is None else "data"
    return DocumentPair(
        key=record.key,
        article=record.article,
        meta=_meta(record.title, record.source_level, record.level),
        paragraphs=[[sentence.text for sentence in run] for run in document.paragraphs],
        reference=document.reference,
        parts=make_parts([sentence.paragraph for sentence in document.sentences], entries, aligned_by),
    )


def _leveled_pairs(article: str, versions: dict[int, tuple[str, ...]]) -> Iterator[DocumentPair]:
    """Every version is paired with each simpler one."""
    for harder, simpler in combinations(sorted(versions), 2):
        yield DocumentPair(
            key=f"{article} {harder}-{simpler}",
            article=article,
            meta=_meta(article, harder, simpler),
            paragraphs=[split_sentences(paragraph) for paragraph in versions[harder]],
            reference="\n\n".join(versions[simpler]),
            parts=[],
        )


def _meta(title: str, source_level: int | None, level: int | None) -> dict[str, Any]:
    """Studies draw and group items by `transition` and `degree`, as in the paper's section 6.2."""
    meta: dict[str, Any] = {"title": title} if title else {}
    if level is not None:
        meta["level"] = level
        if source_level is not None:
            meta["transition"] = f"{source_level}-{level}"
            if (gap := level - source_level) > 0:
                meta["degree"] = {1: "adjacent", 2: "minor"}.get(gap, "major")
    return meta

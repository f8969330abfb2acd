"""Turns the files of a document import into pairs of a document and its simpler version."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

from evalplatform.intake.aligned_documents import DocumentRecord, read_aligned_documents
from evalplatform.intake.archives import NamedFile
from evalplatform.intake.errors import quote
from evalplatform.intake.leveled_articles import read_leveled_articles
from evalplatform.intake.tables import read_table
from evalplatform.intake.unaligned_pairs import UnalignedPair, read_unaligned_pairs, text_digest
from evalplatform.jobs.run import JobRun
from evalplatform.modelling.documents.parts import make_parts
from generation.sentences import split_paragraphs, split_sentences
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


def read_pairs(files: Sequence[NamedFile], run: JobRun) -> list[DocumentPair]:
    """Each file's columns say what it holds. Where files repeat a pair, the best aligned comes first."""
    pairs: list[DocumentPair] = []
    leveled = []
    for done, file in enumerate(files):
        run.progress(done, len(files), "Reading the files")
        table = None if file.name.lower().endswith(".txt") else read_table(file.path, name=file.name)
        if table is None or not any(map(table.find, ("pair_id", "complex"))):
            leveled.append(file)
        elif any(map(table.find, ("label", "labels", "sent_id"))):
            pairs += map(_aligned_pair, read_aligned_documents(file.path, name=file.name))
        else:
            pairs += map(_unaligned_pair, read_unaligned_pairs(table))
    articles = read_leveled_articles(leveled)
    for article, versions in articles.items():
        pairs += _leveled_pairs(article, versions)
    if alone := [article for article, versions in articles.items() if len(versions) == 1]:
        run.log(f"{len(alone):,} articles have only one level and are left out, such as {quote(alone[0])}.")
    return sorted(
        pairs, key=lambda pair: (not pair.parts, bool(pair.parts) and pair.parts[0]["aligned_by"] != "data")
    )


def _unaligned_pair(pair: UnalignedPair) -> DocumentPair:
    return DocumentPair(
        key=pair.key,
        article=pair.title or text_digest(pair.complex),
        meta=_meta(pair.title, pair.source_level, pair.level),
        paragraphs=list(filter(None, map(_sentences, split_paragraphs(pair.complex)))),
        reference="\n\n".join(" ".join(_sentences(paragraph)) for paragraph in split_paragraphs(pair.simple)),
        parts=[],
    )


def _sentences(paragraph: str) -> list[str]:
    if "<s>" in paragraph:
        return [sentence for piece in paragraph.split("<s>") if (sentence := piece.strip())]
    return split_sentences(paragraph)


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

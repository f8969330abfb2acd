"""The two data sets, split by article."""

from dataclasses import asdict
from pathlib import Path

from evalplatform.intake.aligned_documents import read_aligned_documents
from generation.errors import GenerationError
from generation.interface import seed_for
from generation.simplification.documents import AlignedDocument
from generation.training.interface import TrainingData

WIKI, COCHRANE = "Wiki-auto", "Cochrane-auto"
FILES = {
    WIKI: "wikiauto-plan-simp/wikiauto_sents_valid.csv",
    COCHRANE: "cochrane-auto/cochraneauto_sents_val.csv",
}
# The shares of articles for testing and for validation.
_HELD_OUT = {WIKI: (0.05, 0.05), COCHRANE: (0.2, 0.05)}

Corpus = TrainingData[AlignedDocument]


def load_corpus(data: Path, name: str) -> Corpus:
    if not (path := data / FILES[name]).is_file():
        raise GenerationError(f"'{data}' has no {FILES[name]}.")
    records = read_aligned_documents(path)
    articles = sorted({record.article for record in records}, key=lambda article: seed_for(0, article))
    test, validation = (max(1, round(share * len(articles))) for share in _HELD_OUT[name])

    def documents(chosen: list[str]) -> list[AlignedDocument]:
        rank = {article: index for index, article in enumerate(chosen)}
        kept = sorted((record for record in records if record.article in rank), key=lambda r: rank[r.article])
        return [AlignedDocument.from_record(asdict(record)) for record in kept]

    held_out = test + validation
    return TrainingData(
        documents(articles[held_out:]), documents(articles[test:held_out]), documents(articles[:test])
    )

"""Reads the data folder into terms, style sentences and word lists."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from evalplatform.intake.abstracts import read_abstracts
from evalplatform.intake.glossaries import read_glossary
from evalplatform.intake.medquad import read_medquad
from evalplatform.intake.style_corpus import read_style_passages
from evalplatform.intake.wordlists import read_wordlist
from generation.data.splits import seeded_rank
from generation.data.style import build_style_corpus, sample_balanced
from generation.data.support import attach_support
from generation.data.terms import Term, build_terms
from generation.errors import GenerationError
from generation.interface import Source
from generation.metrics.wordlists import derive_academic_words
from generation.training.interface import Pair, StyleSentence, TrainingData
from recipes.workspace import Workspace

LAYOUT = {
    "medquad": ["medquad"],
    "glossaries": ["wikipedia-glossaries/*.html", "wikipedia-glossaries/*.csv"],
    "abstracts": ["retrieval-abstracts/*.csv", "retrieval-abstracts/*_corpus.txt"],
    "journal": ["style-cochrane/*.source", "style-cs-abstracts/*.jsonl"],
    "news": ["style-cochrane/*.target", "style-science-news/*.csv"],
    "common words": ["wordlists/1000.dicin"],
}
SPLITS = ("train", "dev", "test")
# The paper's numbers of sentences from each side.
MOST_SENTENCES = {"train": 50_000, "dev": 5_000, "test": 5_000}


@dataclass(frozen=True)
class Corpus:
    terms: list[Term]
    style: TrainingData[StyleSentence]

    @property
    def definitions(self) -> TrainingData[Pair]:
        train, validation = (
            [Pair(as_source(term), term.definition) for term in self.terms if term.split == split]
            for split in ("train", "dev")
        )
        return TrainingData(train, validation)

    def held_out(self, count: int) -> list[Term]:
        """Test terms with a support document, which the extractive method cannot do without."""
        usable = (term for term in self.terms if term.split == "test" and term.support)
        return sorted(usable, key=lambda term: seeded_rank(term.key, 1))[:count]


def as_source(term: Term) -> Source:
    return Source(term.key, term.term, term.support)


def load_corpus(data: Path, workspace: Workspace) -> Corpus:
    stored = workspace.once("data/corpus", lambda: _read(data))
    train, dev, test = ([StyleSentence(*row) for row in stored["style"][split]] for split in SPLITS)
    return Corpus(
        [Term(**term) for term in stored["terms"]], TrainingData(train, dev, test, stored["word_lists"])
    )


def find_files(data: Path) -> dict[str, list[Path]]:
    files = {
        role: [path for glob in globs for path in sorted(data.glob(glob))] for role, globs in LAYOUT.items()
    }
    for role, paths in files.items():
        if not paths:
            raise GenerationError(f"'{data}' has no {role}: expected {' or '.join(LAYOUT[role])}.")
    return files


def _read(data: Path) -> dict[str, Any]:
    files = find_files(data)
    entries = read_medquad(files["medquad"][0])
    entries += [entry for path in files["glossaries"] for entry in read_glossary(path)]
    abstracts = [abstract for path in files["abstracts"] for abstract in read_abstracts(path)]
    journal, news = (
        [one for path in files[side] for one in read_style_passages(path)] for side in ("journal", "news")
    )
    sentences = build_style_corpus(journal, news)
    style = {
        split: [
            (one.text, one.side == "journal")
            for one in sample_balanced(sentences, split, MOST_SENTENCES[split])
        ]
        for split in SPLITS
    }
    academic = derive_academic_words(
        [text for text, is_journal in style["train"] if is_journal],
        [text for text, is_journal in style["train"] if not is_journal],
    )
    return {
        "terms": [asdict(term) for term in attach_support(build_terms(entries), abstracts)],
        "style": style,
        "word_lists": {"academic": sorted(academic.words), "common": read_wordlist(files["common words"][0])},
    }

"""Turns glossary entries into one question and one reference sentence for each term."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from generation.data.splits import split_keys
from generation.sentences import split_sentences

# No first sentence needs more than this to find its end.
_OPENING_CHARACTERS = 1200
_QUESTION = re.compile(r"What is \(are\) (.+?) ?\?", re.DOTALL)


@dataclass(frozen=True)
class Term:
    term: str
    definition: str
    split: str
    origin: str = ""
    support: str = ""

    @property
    def key(self) -> str:
        return term_key(self.term)

    @property
    def question(self) -> str:
        return form_question(self.term)


def term_key(term: str) -> str:
    """The form under which two spellings count as the same term."""
    return " ".join(unicodedata.normalize("NFKC", term).casefold().split())


def form_question(term: str) -> str:
    """The paper's question for a term. A term that already is that question stays as it is."""
    term = " ".join(term.split())
    asked = _QUESTION.fullmatch(term)
    return f"What is (are) {asked[1] if asked else term}?"


def first_sentence(text: str) -> str:
    sentences = split_sentences(text.strip()[:_OPENING_CHARACTERS])
    return " ".join(sentences[0].split()) if sentences else ""


def build_terms(entries: Iterable[tuple[str, str, str]], seed: int = 0) -> list[Term]:
    """Merge repeated terms (the first definition wins), drop blank ones and split the rest 8/1/1.

    Each entry is a term, its full definition and where it came from.
    """
    merged: dict[str, tuple[str, str, str]] = {}
    for term, definition, origin in entries:
        key = term_key(term)
        if key and key not in merged and (sentence := first_sentence(definition)):
            merged[key] = (" ".join(term.split()), sentence, origin)
    splits = split_keys(merged, seed)
    return [Term(term, sentence, splits[key], origin) for key, (term, sentence, origin) in merged.items()]

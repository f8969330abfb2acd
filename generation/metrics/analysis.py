"""Tokens, lemmas and function words: by spaCy's English model, or by a named fallback."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import NamedTuple, Protocol

SPACY_MODEL = "en_core_web_sm"
# The paper's tags. spaCy calls "and" and "or" CCONJ, so they are not counted, here or there.
FUNCTION_TAGS = frozenset({"DET", "ADP", "PRON", "CONJ", "SCONJ", "AUX", "PART", "INTJ"})

_TOKEN = re.compile(r"\w+?(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\d+(?:[.,]\d+)+|\w+|[^\w\s]")
_FUNCTION_WORDS = """
    a an the this that these those each every either neither some any no all both another
    i you he she it we they me him her us them my your his its our their mine yours hers ours
    theirs myself yourself himself herself itself ourselves themselves who whom whose which what
    someone something anyone anything everyone everything nothing there
    about above across after against along among around as at before behind below beneath beside
    between beyond by despite down during for from in inside into like near of off on onto out
    outside over per through throughout to toward towards under up upon via with within without
    although because how if since than though unless until when where whereas whether while why
    am is are was were be been being has have had do does did can could may might must shall
    should will would not n't 's 're 've 'll 'd 'm oh yes
"""


class Token(NamedTuple):
    lemma: str
    is_function_word: bool


class Analyser(Protocol):
    name: str

    def analyse(self, texts: Sequence[str]) -> list[list[Token]]:
        """Each text's tokens, punctuation included and white space left out."""

    def __hash__(self) -> int:
        """Analyses are cached by analyser."""


class SpacyAnalyser:
    def __init__(self) -> None:
        import spacy  # Only the generation extra installs it.

        self._pipeline = spacy.load(SPACY_MODEL, exclude=["parser", "senter", "ner"])
        self.name = f"{SPACY_MODEL}-{self._pipeline.meta['version']}"

    def analyse(self, texts: Sequence[str]) -> list[list[Token]]:
        documents = self._pipeline.pipe((" ".join(text.split()) for text in texts), batch_size=64)
        return [
            [Token(token.lemma_, token.pos_ in FUNCTION_TAGS) for token in document] for document in documents
        ]


class FallbackAnalyser:
    """Porter stems stand in for lemmas, and a closed list of words for the tagger."""

    name = "fallback-regex-porter-1"

    def __init__(self) -> None:
        from nltk.stem.porter import PorterStemmer  # nltk takes a second to import.

        self._stem = lru_cache(maxsize=100_000)(PorterStemmer().stem)
        self._function_words = frozenset(_FUNCTION_WORDS.split())

    def analyse(self, texts: Sequence[str]) -> list[list[Token]]:
        return [
            [
                Token(self._stem(word), word in self._function_words)
                for word in _TOKEN.findall(text.lower().replace("\u2019", "'"))
            ]
            for text in texts
        ]


def spacy_model_is_installed() -> bool:
    return find_spec("spacy") is not None and find_spec(SPACY_MODEL) is not None


def load_analyser() -> Analyser:
    """spaCy's model where it is installed. Signatures carry the `name` of whichever is used."""
    return _load(spacy_model_is_installed())


@cache
def _load(with_spacy: bool) -> Analyser:
    return SpacyAnalyser() if with_spacy else FallbackAnalyser()

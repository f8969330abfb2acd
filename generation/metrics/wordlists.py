"""Word lists, and the stand-ins for the two that cannot be shipped."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version

from generation.errors import GenerationError
from generation.metrics.analysis import Analyser, load_analyser

# The AVL's own bar is a word half as frequent again in academic text as elsewhere.
ACADEMIC_RATIO = 1.5
ACADEMIC_MINIMUM_SENTENCES = 3


@dataclass(frozen=True)
class WordList:
    name: str
    words: frozenset[str]

    @classmethod
    def of(cls, name: str, words: Iterable[str]) -> "WordList":
        return cls(name, frozenset(words))

    @property
    def signature(self) -> str:
        digest = hashlib.sha256("\n".join(sorted(self.words)).encode()).hexdigest()
        return f"{self.name.replace('|', '-')}@{digest[:8]}"


@lru_cache(maxsize=8)
def lemmas_of(word_list: WordList, analyser: Analyser) -> frozenset[str]:
    """The list's words and their lemmas. A word out of context may be mistagged, so both count."""
    analysed = analyser.analyse(sorted(word_list.words))
    return word_list.words | {tokens[0].lemma for tokens in analysed if len(tokens) == 1}


@cache
def common_words_stand_in() -> WordList:
    """The thousand most frequent English words, numerals aside, according to wordfreq."""
    from wordfreq import top_n_list  # It loads its tables on import.

    words = [word for word in top_n_list("en", 1100) if word[0].isalpha()]
    return WordList.of(f"stand-in-wordfreq-{version('wordfreq')}-top-1000", words[:1000])


def derive_academic_words(journal: Sequence[str], news: Sequence[str]) -> WordList:
    """A stand-in for the AVL. Pass the sentences of the training split only."""
    if not journal or not news:
        raise GenerationError("Academic words need training sentences from both journal and news.")
    journal_counts, sentences_with, journal_total = _count_lemmas(journal)
    news_counts, _, news_total = _count_lemmas(news)
    words = (
        lemma
        for lemma, count in journal_counts.items()
        if sentences_with[lemma] >= ACADEMIC_MINIMUM_SENTENCES
        and count / journal_total >= ACADEMIC_RATIO * news_counts[lemma] / news_total
    )
    return WordList.of("stand-in-from-style-corpus", words)


def _count_lemmas(sentences: Sequence[str]) -> tuple[Counter[str], Counter[str], int]:
    counts: Counter[str] = Counter()
    sentences_with: Counter[str] = Counter()
    total = 0
    for tokens in load_analyser().analyse(sentences):
        lemmas = [
            token.lemma
            for token in tokens
            if token.lemma.isalpha() and token.lemma.islower() and not token.is_function_word
        ]
        counts.update(lemmas)
        sentences_with.update(set(lemmas))
        total += len(tokens)
    return counts, sentences_with, max(total, 1)

"""Word lists, and the stand-ins for the two that cannot be shipped."""

import hashlib
import re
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
_WORD = re.compile(r"\b[^\W\d_]{3,}\b")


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
    journal_forms, news_forms = (Counter(_WORD.findall(" ".join(side))) for side in (journal, news))
    # Tagging each distinct form once takes seconds, where tagging every sentence takes minutes.
    forms = sorted(form for form in journal_forms | news_forms if form.islower())
    lemma_of = {
        form: tokens[0].lemma
        for form, tokens in zip(forms, load_analyser().analyse(forms), strict=True)
        if len(tokens) == 1 and not tokens[0].is_function_word
    }
    journal_rates, news_rates = (_rates(side, lemma_of) for side in (journal_forms, news_forms))
    sentences_with = Counter(
        lemma for sentence in journal for lemma in {lemma_of.get(form) for form in _WORD.findall(sentence)}
    )
    words = (
        lemma
        for lemma, rate in journal_rates.items()
        if sentences_with[lemma] >= ACADEMIC_MINIMUM_SENTENCES
        and rate >= ACADEMIC_RATIO * news_rates.get(lemma, 0)
    )
    return WordList.of("stand-in-from-style-corpus", words)


def _rates(forms: Counter[str], lemma_of: dict[str, str]) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for form in forms.keys() & lemma_of.keys():
        counts[lemma_of[form]] += forms[form]
    total = forms.total()
    return {lemma: count / total for lemma, count in counts.items()}

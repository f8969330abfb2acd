"""Support documents: each term's best abstracts by BM25, with none shared between splits."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import bm25s
import numpy as np

from generation.data.terms import Term
from generation.errors import GenerationError

SEPARATOR = " <P> "
# A term looks this many times deeper than it needs, since other splits take some of its matches.
_DEPTH = 20

# bm25s turns its own debug messages on when it is imported.
logging.getLogger("bm25s").setLevel(logging.WARNING)


class AbstractIndex:
    """An in-memory index with Lucene's BM25, which is what Elasticsearch scores with."""

    def __init__(self, abstracts: Iterable[str]) -> None:
        distinct: dict[str, str] = {}
        for abstract in abstracts:
            if text := " ".join(abstract.split()):
                distinct.setdefault(text.casefold(), text)
        self.abstracts = list(distinct.values())
        words = _tokenise(self.abstracts)
        if not any(words):
            raise GenerationError("There are no abstracts with words to index.")
        self._bm25 = bm25s.BM25(method="lucene", k1=1.2, b=0.75)
        self._bm25.index(words, show_progress=False)

    def search(self, query: str, limit: int) -> list[tuple[int, float]]:
        """Positions and scores of the best abstracts that share a word with the query."""
        words = [word for word in _tokenise([query])[0] if word in self._bm25.vocab_dict]
        if not words:
            return []
        scores = self._bm25.get_scores(words)
        matches = np.flatnonzero(scores > 0)
        best = matches[np.argsort(-scores[matches], kind="stable")[:limit]]
        return [(int(position), float(scores[position])) for position in best]


def _tokenise(texts: list[str]) -> list[list[str]]:
    return bm25s.tokenize(texts, token_pattern=r"\w+", stopwords="en", return_ids=False, show_progress=False)


def choose_abstracts(
    queries: Sequence[tuple[str, str]],
    index: AbstractIndex,
    top: int = 10,
    progress: Callable[[int], None] | None = None,
) -> list[list[str]]:
    """For each (term, split), up to `top` abstracts, best first.

    The strongest matches are served first, and an abstract then belongs to that term's split.
    """
    claims = []
    for number, (term, _) in enumerate(queries):
        claims += [(-score, number, found) for found, score in index.search(term, top * _DEPTH)]
        if progress:
            progress(number + 1)
    owner: dict[int, str] = {}
    chosen: list[list[str]] = [[] for _ in queries]
    for _, number, found in sorted(claims):
        split = queries[number][1]
        if len(chosen[number]) < top and owner.setdefault(found, split) == split:
            chosen[number].append(index.abstracts[found])
    return chosen


def attach_support(terms: Sequence[Term], abstracts: Iterable[str], top: int = 10) -> list[Term]:
    """The same terms with their support documents. A term that matches nothing gets none."""
    queries = [(term.term, term.split) for term in terms]
    chosen = choose_abstracts(queries, AbstractIndex(abstracts), top)
    return [replace(term, support=SEPARATOR.join(found)) for term, found in zip(terms, chosen, strict=True)]

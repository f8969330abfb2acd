"""Aligns a document with a simpler version by the cosines of their sentences' embeddings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from generation.errors import GenerationError

# Below this cosine, a simple sentence is taken to be new material rather than a rewriting.
LEAST_SIMILARITY = 0.5
MOST_SENTENCES = 5000

Embed = Callable[[Sequence[str]], ArrayLike]


@dataclass
class Rewriting:
    """What stands in one sentence's place, in order. `added` gives the positions of the new sentences."""

    texts: list[str] = field(default_factory=list)
    added: list[int] = field(default_factory=list)

    @property
    def aligned(self) -> list[str]:
        return [text for position, text in enumerate(self.texts) if position not in self.added]


def align_by_embeddings(sentences: Sequence[str], simple: Sequence[str], embed: Embed) -> list[Rewriting]:
    """Give each simple sentence to one sentence, keeping the order, with the greatest total cosine.

    `embed` returns unit vectors. An added sentence stays with the sentence before it.
    """
    if not sentences or max(len(sentences), len(simple)) > MOST_SENTENCES:
        raise GenerationError(f"A document needs 1 to {MOST_SENTENCES:,} sentences to be aligned.")
    rewritings = [Rewriting() for _ in sentences]
    if not simple:
        return rewritings
    cosines = np.asarray(embed(simple)) @ np.asarray(embed(sentences)).T
    gains = np.where(cosines >= LEAST_SIMILARITY, cosines, 0.0)
    totals = gains.astype(np.float64)
    for row in range(1, len(simple)):
        totals[row] += np.maximum.accumulate(totals[row - 1])
    owners = [len(sentences) - 1]
    for row_totals in totals[::-1]:
        owners.append(int(row_totals[: owners[-1] + 1].argmax()))
    for text, owner, row_gains in zip(simple, owners[:0:-1], gains, strict=True):
        if not row_gains[owner]:
            rewritings[owner].added.append(len(rewritings[owner].texts))
        rewritings[owner].texts.append(text)
    return rewritings

"""Finds which sentence each simple sentence came from, by shared words and in order."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from generation.errors import GenerationError
from generation.simplification.labels import DELETE, SPLIT

Alignment = list[tuple[str, ...]]


def align_in_order(sentences: Sequence[str], simple: Sequence[str]) -> Alignment:
    """Give every simple sentence to one sentence, keeping the order, with the most overlap."""
    return _align(sentences, simple, [(0, len(simple))] * len(sentences))


def align_by_labels(sentences: Sequence[str], simple: Sequence[str], labels: Sequence[str]) -> Alignment:
    """The same, where a deletion takes no sentence, a split two or more, and the others one."""
    bounds = [{DELETE: (0, 0), SPLIT: (2, len(simple))}.get(label, (1, 1)) for label in labels]
    if not sum(least for least, _ in bounds) <= len(simple) <= sum(most for _, most in bounds):
        raise GenerationError(
            f"The labels of the document that begins '{sentences[0][:40]}' "
            f"cannot give its {len(simple)} simple sentences."
        )
    return _align(sentences, simple, bounds)


def _align(sentences: Sequence[str], simple: Sequence[str], bounds: Sequence[tuple[int, int]]) -> Alignment:
    """`bounds` holds the fewest and the most simple sentences that each sentence may take."""
    ends = np.arange(len(simple) + 1)
    taken = ends[:, None] - ends
    best = np.where(ends == 0, 0.0, -np.inf)
    starts = []
    for overlaps, (least, most) in zip(_overlaps(sentences, simple), bounds, strict=True):
        running = np.concatenate([[0.0], overlaps.cumsum()])
        totals = np.where((least <= taken) & (taken <= most), best + running[:, None] - running, -np.inf)
        # The last of equal starts: a sentence that resembles nothing stays with the one before it.
        starts.append(len(simple) - totals.round(9)[:, ::-1].argmax(axis=1))
        best = totals.max(axis=1)
    aligned, end = [], len(simple)
    for start in reversed(starts):
        aligned.append(tuple(simple[start[end] : end]))
        end = start[end]
    return aligned[::-1]


def _overlaps(sentences: Sequence[str], simple: Sequence[str]) -> NDArray[np.float64]:
    """The Dice coefficient of each pair's sets of words."""
    rows, columns = ([set(re.findall(r"\w+", text.lower())) for text in side] for side in (sentences, simple))
    return np.array([[2 * len(a & b) / (len(a) + len(b) or 1) for b in columns] for a in rows], dtype=float)

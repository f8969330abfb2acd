"""Agreement up close: each rater against the others, pairs of raters, and disputed items."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evalplatform.stats.alpha import Pairable, alpha
from evalplatform.stats.inference import varies
from evalplatform.stats.ratings import (
    Floats,
    Question,
    Ratings,
    cell_means,
    cell_sums,
    cross,
    first_rows,
    rows_by_cell,
)

FEWEST_FOR_CORRELATION = 5


@dataclass(frozen=True)
class RaterProfile:
    """`same_answer`, `lean` and `correlation` set a rater beside the others on the shared items."""

    rater: str
    values: Floats
    shared: int
    same_answer: float | None
    lean: float | None
    correlation: float | None


@dataclass(frozen=True)
class RaterPair:
    first: str
    second: str
    shared: int
    same_answer: float
    alpha: float | None


@dataclass(frozen=True)
class ItemProfile:
    """`dispute` is the deviation of the answers, or for categories the share of pairs that differ."""

    unit: str
    source: str
    systems: tuple[tuple[str, str], ...]
    opponent: str
    values: Floats
    dispute: float | None


def profile_raters(ratings: Ratings, question: Question) -> list[RaterProfile]:
    ratings = ratings.once_per_rater()
    if len(ratings) == 0:
        return []
    units, values = cross(ratings.unit.codes), ratings.values
    others = np.bincount(units)[units] - 1
    answers = cross(units, np.unique(values, return_inverse=True)[1])
    same = (np.bincount(answers)[answers] - 1) / np.maximum(others, 1)
    consensus = (cell_sums(units, values)[units] - values) / np.maximum(others, 1)
    profiles = []
    for rows in rows_by_cell(cross(ratings.rater.codes)):
        shared = rows[others[rows] > 0]
        own, theirs = values[shared], consensus[shared]
        comparable = len(shared) > 0 and question.has_mean
        correlates = len(shared) >= FEWEST_FOR_CORRELATION and varies(own) and varies(theirs)
        profiles.append(
            RaterProfile(
                rater=ratings.rater.label(rows[0]),
                values=values[rows],
                shared=len(shared),
                same_answer=float(same[shared].mean()) if len(shared) else None,
                lean=float((own - theirs).mean()) if comparable else None,
                correlation=float(np.corrcoef(own, theirs)[0, 1]) if comparable and correlates else None,
            )
        )
    return profiles


def pair_raters(ratings: Ratings, question: Question, most: int = 12) -> list[RaterPair]:
    """Agreement within each pair of the `most` busiest raters who share an item."""
    ratings = ratings.once_per_rater()
    counts = np.bincount(ratings.rater.codes)
    busiest = sorted(code for code in np.argsort(-counts, kind="stable")[:most] if counts[code])
    ratings = ratings.take(np.isin(ratings.rater.codes, busiest))
    pairs = []
    for pair in combinations(busiest, 2):
        data = Pairable.of(ratings.take(np.isin(ratings.rater.codes, pair)))
        if len(data.values):
            first, second = (ratings.rater.labels[code] for code in pair)
            same = float(data.agreeing_pairs.mean())
            value = alpha(data, question.level).value
            pairs.append(RaterPair(first, second, len(data.sizes), same, value))
    return pairs


def rank_items(
    ratings: Ratings, question: Question, order: str = "disputed", rows: slice = slice(None)
) -> list[ItemProfile]:
    """The items at `rows` when sorted by `order`: most "disputed", "highest" or "lowest" first."""
    once = ratings.once_per_rater()
    if len(once) == 0:
        return []
    units = cross(once.unit.codes)
    sizes, means = np.bincount(units), cell_means(units, once.values)
    if question.level == "nominal":
        answers = cross(units, np.unique(once.values, return_inverse=True)[1])
        differing = cell_sums(units, (sizes[units] - np.bincount(answers)[answers]).astype(float))
        dispute = differing / np.maximum(sizes * (sizes - 1), 1)
    else:
        squares = cell_sums(units, (once.values - means[units]) ** 2)
        dispute = np.sqrt(squares / np.maximum(sizes - 1, 1))
    key = {"highest": -means, "lowest": means}.get(order, -dispute)
    firsts, counted, every = first_rows(units), rows_by_cell(units), rows_by_cell(cross(ratings.unit.codes))
    profiles = []
    for unit in np.lexsort((-sizes, key.round(10)))[rows]:
        systems = {(ratings.system.label(row), ratings.condition.label(row)) for row in every[unit]}
        profiles.append(
            ItemProfile(
                unit=once.unit.label(firsts[unit]),
                source=once.source.label(firsts[unit]),
                systems=tuple(sorted(systems)),
                opponent=once.opponent.label(firsts[unit]),
                values=np.sort(once.values[counted[unit]]),
                dispute=float(dispute[unit]) if sizes[unit] > 1 else None,
            )
        )
    return profiles

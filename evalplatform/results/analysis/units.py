"""Which rows of a ratings file are about the same thing. Agreement is only as right as this is."""

import numpy as np

from evalplatform.stats.ratings import Codes, Floats, Mask, Ratings, count_distinct, cross, first_rows


def in_one_order(systems: list[str], opponents: list[str]) -> tuple[list[str], list[str], Mask]:
    """Each pair in the order of its first row, so that "a" means the same system to all its raters."""
    if not any(opponents):
        return systems, opponents, np.zeros(len(systems), bool)
    orders: dict[frozenset[str], tuple[str, str]] = {}
    pairs = [orders.setdefault(frozenset(pair), pair) for pair in zip(systems, opponents, strict=True)]
    firsts = [first for first, _ in pairs]
    return firsts, [second for _, second in pairs], np.array(firsts) != np.array(systems)


def is_contradicted(ratings: Ratings, answers: list[Floats]) -> bool:
    """Whether a unit cannot be one text: it has two sources, or a rater told its systems apart."""
    units, makers = ratings.unit.codes, _makers(ratings)
    if count_distinct(cross(units, ratings.source.codes, ratings.opponent.codes)) > count_distinct(units):
        return True
    once = first_rows(cross(ratings.rater.codes, units, makers))
    judgements = cross(ratings.rater.codes[once], units[once])
    given = [np.unique(numbers[once], return_inverse=True)[1] for numbers in answers]
    return count_distinct(cross(judgements, *given)) > count_distinct(judgements)


def is_unevenly_merged(ratings: Ratings) -> bool:
    """Whether some rating of a unit with several systems is listed for only some of them."""
    raters, units, makers = ratings.rater.codes, ratings.unit.codes, _makers(ratings)
    raters_of_unit, makers_of_unit = (
        np.bincount(units[first_rows(cross(units, each))]) for each in (raters, makers)
    )
    return bool(raters_of_unit @ makers_of_unit > count_distinct(cross(raters, units, makers)))


def _makers(ratings: Ratings) -> Codes:
    return cross(ratings.system.codes, ratings.condition.codes)

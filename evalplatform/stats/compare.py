"""Families of comparisons: every pair of systems, conditions within a system, declared hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from evalplatform.stats import contrasts, preferences
from evalplatform.stats.balance import OTHER_RATERS, have_other_raters
from evalplatform.stats.contrasts import Comparison, SourceMeans
from evalplatform.stats.describe import summarise_systems
from evalplatform.stats.inference import holm
from evalplatform.stats.mixed.fit import MixedFit
from evalplatform.stats.ratings import Question, Ratings, by_cell, cell_name

Test = Literal["paired", "t", "z", "mixed"]
Pair = tuple[str, str]

ONE_SIDED_WARNING = (
    "The side of each test was chosen after seeing the data, which doubles the rate of false "
    "positives. Use this only to reproduce a published table."
)
INDEPENDENCE_WARNING = (
    "This test treats every rating as independent. Ratings of the same source, output or rater are "
    "not, so its p-values can be far too small or too large. Use it to compare with published figures."
)


@dataclass(frozen=True)
class Method:
    """`one_sided` takes the side that the data favour, as some papers do."""

    test: Test = "paired"
    one_sided: bool = False
    correction: Literal["holm", "none"] = "holm"


def why_not(test: Test, ratings: Ratings, question: Question) -> str:
    """Why `test` does not apply to this question, or nothing where it does."""
    if test != "paired" and question.pairwise:
        return "Pairwise choices are compared head to head, with the default test."
    if test != "paired" and question.level == "nominal":
        return "Unordered answers have no mean, so only the default test applies."
    if test == "z" and not np.isin(ratings.values, (0, 1)).all():
        return "The z-test compares shares, so it needs yes/no answers."
    return ""


def compare_systems(
    ratings: Ratings, question: Question, method: Method, fit: MixedFit | None = None
) -> list[Comparison]:
    """Every pair of systems, as one family."""
    sides = preferences.both_sides(ratings) if question.pairwise else ratings
    pairs = list(combinations(summarise_systems(sides, question), 2))
    return compare_pairs(ratings, question, pairs, method, fit)


def condition_pairs(ratings: Ratings) -> list[Pair]:
    return [
        (cell_name(system, first), cell_name(system, second))
        for system in ratings.system.present()
        for first, second in combinations(ratings.of_system(system).condition.present(), 2)
    ]


def compare_conditions(
    ratings: Ratings, question: Question, method: Method, fit: MixedFit | None = None
) -> list[Comparison]:
    """Conditions within each system, such as high against low. `fit` is a model of the cells."""
    pairs = condition_pairs(ratings)
    return compare_pairs(by_cell(ratings), question, pairs, method, fit) if pairs else []


def compare_declared(ratings: Ratings, question: Question, pairs: Sequence[Pair]) -> list[Comparison]:
    """One-sided tests that `a` is rated higher than `b`, for directions fixed before the data.

    Each side names a system, pooled over its conditions, or one system in one condition. Every
    declared hypothesis counts in Holm's family, also one that cannot be tested yet.
    """
    tested = []
    for pair in pairs:
        data = ratings if set(pair) <= set(ratings.system.labels) else by_cell(ratings)
        tested.append(_one_sided(_compare_each(data, question, [pair], "paired", None)[0]))
    adjusted = holm([1.0 if comparison.p is None else comparison.p for comparison in tested])
    return [
        comparison if comparison.p is None else replace(comparison, p_adjusted=p, family=len(tested))
        for comparison, p in zip(tested, adjusted, strict=True)
    ]


def compare_pairs(
    ratings: Ratings,
    question: Question,
    pairs: Sequence[Pair],
    method: Method,
    fit: MixedFit | None = None,
) -> list[Comparison]:
    found = _compare_each(ratings, question, pairs, method.test, fit)
    if method.one_sided and question.has_mean:
        higher_first = [(c.b, c.a) if (c.estimate or 0) < 0 else (c.a, c.b) for c in found]
        found = _compare_each(ratings, question, higher_first, method.test, fit)
        found = [_one_sided(comparison) for comparison in found]
    p_values = [comparison.p for comparison in found]
    if method.correction == "none":
        return [replace(c, p_adjusted=c.p) for c in found]
    family = max(1, sum(p is not None for p in p_values))
    return [replace(c, p_adjusted=p, family=family) for c, p in zip(found, holm(p_values), strict=True)]


def _one_sided(comparison: Comparison) -> Comparison:
    """Every two-sided test here is symmetric, so one side holds half of its p-value."""
    if comparison.p is None or comparison.estimate is None:
        return replace(comparison, one_sided=True)
    half = comparison.p / 2
    return replace(comparison, one_sided=True, p=half if comparison.estimate > 0 else 1 - half)


def _compare_each(
    ratings: Ratings, question: Question, pairs: Sequence[Pair], test: Test, fit: MixedFit | None
) -> list[Comparison]:
    if reason := why_not(test, ratings, question):
        raise ValueError(reason)
    if question.pairwise:
        return [preferences.head_to_head(ratings, a, b) for a, b in pairs]
    values = {name: ratings.values[ratings.system.among([name])] for pair in pairs for name in pair}
    rated = [(a, b) for a, b in pairs if len(values[a]) and len(values[b])]
    if not rated:
        found = []
    elif test == "mixed":
        if fit is None:
            raise ValueError("A mixed-model comparison needs its fitted model.")
        found = [fit.contrast(a, b) for a, b in rated]
    elif test in ("t", "z"):
        published = contrasts.independent_t_test if test == "t" else contrasts.two_proportion_test
        found = [published(values[a], values[b], a, b) for a, b in rated]
    elif question.level == "nominal":
        answers = np.unique(ratings.values)
        shares = [SourceMeans(ratings, (ratings.values == each).astype(float)) for each in answers]
        found = [contrasts.category_test(shares, a, b) for a, b in rated]
    else:
        means = SourceMeans(ratings)
        found = [
            contrasts.paired_test(means, a, b).in_units_of(contrasts.pooled_sd(values[a], values[b]))
            for a, b in rated
        ]
    if not (test == "mixed" and fit and "rater" in fit.sds):
        found = [
            c.noting(OTHER_RATERS) if c.p is not None and have_other_raters(ratings, c.a, c.b) else c
            for c in found
        ]
    by_pair = dict(zip(rated, found, strict=True))
    unrated = "One of them has no ratings."
    return [by_pair.get(pair) or Comparison(*pair, test, note=unrated) for pair in pairs]

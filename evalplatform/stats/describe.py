"""Means with intervals, answer counts, and the share of items that raters flagged."""

from dataclasses import dataclass

import numpy as np

from evalplatform.stats.inference import Interval, varies, wald_interval, wilson_interval
from evalplatform.stats.ratings import (
    Codes,
    Floats,
    Question,
    Ratings,
    cell_means,
    cell_sums,
    count_distinct,
    cross,
    first_rows,
)

MOST_BARS = 11


@dataclass(frozen=True)
class Summary:
    n: int
    n_sources: int
    mean: float | None = None
    sd: float | None = None
    ci: Interval | None = None


@dataclass(frozen=True)
class Flagged:
    """Of the items rated, the share with a yes from at least one rater, and from all."""

    by_any: Summary
    by_all: Summary
    rated_once: int


def summarise(ratings: Ratings, question: Question) -> Summary:
    if not question.has_mean:
        return Summary(len(ratings), count_distinct(ratings.group.codes))
    return clustered_mean(ratings.values, ratings.group.codes, is_share=question.is_share)


def clustered_mean(values: Floats, groups: Codes, *, is_share: bool = False) -> Summary:
    """The plain mean, with an interval that counts sources, not ratings, as independent."""
    n, clusters = len(values), cross(groups)
    if n == 0:
        return Summary(0, 0)
    sizes, mean = np.bincount(clusters), float(values.mean())
    sd = float(values.std(ddof=1)) if n > 1 else None
    if len(sizes) < 2:
        return Summary(n, 1, mean, sd)
    # The CR2 sandwich and Kish's count widen the interval when a few sources hold most ratings.
    variance = float((cell_sums(clusters, values - mean) ** 2 / (1 - sizes / n)).sum()) / n**2
    effective_sources = n**2 / float((sizes**2).sum())
    df = max(1.0, effective_sources - 1)
    sources_differ = varies(cell_means(clusters, values))
    ci = None
    if is_share:
        effective_n = min(n, mean * (1 - mean) / variance) if sources_differ else effective_sources
        ci = wilson_interval(mean, effective_n, df)
    elif sources_differ:
        ci = wald_interval(mean, variance**0.5, df)
    return Summary(n, len(sizes), mean, sd, ci)


def summarise_systems(ratings: Ratings, question: Question) -> dict[str, Summary]:
    """Each system's summary, highest mean first."""
    summaries = {
        system: summarise(ratings.of_system(system), question) for system in ratings.system.present()
    }
    return dict(sorted(summaries.items(), key=lambda entry: -round(entry[1].mean or 0, 12)))


@dataclass(frozen=True)
class Bin:
    """The answers from `low` up to `high`, both included."""

    label: str
    low: float
    high: float

    def count(self, values: Floats) -> int:
        return int(((values >= self.low) & (values <= self.high)).sum())


def answer_bins(values: Floats, question: Question) -> list[Bin]:
    """One bin for each answer, or ten equal ranges for a slider."""
    labels = {float(value): f"{value:g}" for value in np.unique(values)} | dict(question.answers)
    is_slider = question.bounds is not None and not question.answers
    if question.level == "nominal" or (len(labels) <= MOST_BARS and not is_slider):
        return [Bin(label, value, value) for value, label in sorted(labels.items())]
    low, high = question.bounds or (min(labels), max(labels))
    edges = np.linspace(low, high, 11)
    tops = [*np.nextafter(edges[1:-1], -np.inf), high]
    return [
        Bin(f"{start:.4g}–{end:.4g}", float(start), float(top))
        for start, end, top in zip(edges, edges[1:], tops, strict=False)
    ]


def share_flagged(ratings: Ratings) -> Flagged:
    ratings = ratings.once_per_rater()
    units = cross(ratings.unit.codes)
    yes_share = cell_means(units, ratings.values)
    groups = ratings.group.codes[first_rows(units)]
    return Flagged(
        by_any=clustered_mean((yes_share > 0).astype(float), groups, is_share=True),
        by_all=clustered_mean((yes_share == 1).astype(float), groups, is_share=True),
        rated_once=int((np.bincount(units) == 1).sum()),
    )

"""Tail areas, intervals and Holm's correction. An undefined figure is None, never NaN."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from evalplatform.stats.ratings import Floats

SIGNIFICANCE = 0.05
RESAMPLES = 1000
BOOTSTRAP_SEED = 12345
FEWEST_CLUSTERS = 5
MOST_KEPT_COUNTS = 20_000_000

Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    value: float | None = None
    ci: Interval | None = None


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def varies(values: Floats) -> bool:
    """Whether the values differ by more than rounding error."""
    return len(values) > 1 and bool(np.ptp(values) > 1e-12 * max(1.0, np.abs(values).max()))


def upper_tail(statistic: float, df: float | None) -> float:
    """The area above `statistic` under Student's t, or under the normal where `df` is None."""
    return float(special.ndtr(-statistic) if df is None else special.stdtr(df, -statistic))


def critical_value(df: float | None, significance: float = SIGNIFICANCE) -> float:
    tail = significance / 2
    return -float(special.ndtri(tail) if df is None else special.stdtrit(df, tail))


def wald_interval(estimate: float, se: float, df: float | None) -> Interval:
    margin = critical_value(df) * se
    return float(estimate - margin), float(estimate + margin)


def wilson_interval(share: float, n: float, df: float | None = None) -> Interval:
    weight = critical_value(df) ** 2 / n
    centre = (share + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return min(share, max(0.0, centre - margin)), max(share, min(1.0, centre + margin))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down adjustment. A test that could not be made is no part of the family."""
    ordered = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ordered):
        highest = max(highest, min(1.0, (len(ordered) - rank) * p))
        adjusted[index] = highest
    return adjusted


def bootstrap_weights(clusters: int, resamples: int = RESAMPLES) -> Iterator[Floats]:
    """How often each cluster is drawn in each resample, in blocks that stay in the CPU's cache."""
    is_small = clusters * resamples <= MOST_KEPT_COUNTS
    for counts in (_kept_counts if is_small else _draw_counts)(clusters, resamples):
        yield counts.astype(np.float64)


@lru_cache(maxsize=2)
def _kept_counts(clusters: int, resamples: int) -> list[NDArray[np.uint8]]:
    """A study's questions, and its next visit, need the same draws."""
    return list(_draw_counts(clusters, resamples))


def _draw_counts(clusters: int, resamples: int) -> Iterator[NDArray[np.uint8]]:
    generator = np.random.default_rng(BOOTSTRAP_SEED)
    block = max(1, min(250, 100_000 // clusters))
    for start in range(0, resamples, block):
        rows = min(block, resamples - start)
        draws = generator.integers(clusters, size=(rows, clusters))
        draws += np.arange(rows)[:, None] * clusters
        counts = np.bincount(draws.ravel(), minlength=rows * clusters)
        yield counts.reshape(rows, clusters).astype(np.uint8)


def percentile_interval(resampled: Floats) -> Interval | None:
    """None where the statistic is undefined in so many resamples that the rest would mislead."""
    usable = resampled[np.isfinite(resampled)]
    if len(usable) < 0.9 * len(resampled):
        return None
    low, high = np.quantile(usable, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2])
    return (float(low), float(high)) if high - low > 1e-12 else None

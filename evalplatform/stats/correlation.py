"""Automatic scores against human ones, and two runs of a study against each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from evalplatform.stats.contrasts import Comparison
from evalplatform.stats.inference import FEWEST_CLUSTERS, Estimate, critical_value, varies, wald_interval
from evalplatform.stats.ratings import Codes, Floats, cell_sums, cross

JACKKNIFE_BLOCKS = 100

Outcome = Literal["held", "reversed", "lost", "new", "neither", "untested"]


@dataclass(frozen=True)
class Correlation:
    n: int
    pearson: Estimate
    spearman: Estimate


def correlate(x: Floats, y: Floats, groups: Codes | None = None) -> Correlation:
    """Intervals are on Fisher's scale: by a jackknife over `groups`, or without them by formula."""
    n = len(x)
    if n < 3 or not varies(x) or not varies(y):
        return Correlation(n, Estimate(), Estimate())
    ties = [np.unique(values, return_inverse=True)[1] for values in (x, y)]

    def coefficients(weights: Floats) -> tuple[float, float]:
        ranks = []
        for tied in ties:
            totals = cell_sums(tied, weights)
            ranks.append((np.cumsum(totals) - totals / 2)[tied])
        return _pearson(x, y, weights), _pearson(ranks[0], ranks[1], weights)

    r, rho = coefficients(np.ones(n))
    if groups is None:
        return Correlation(n, _fisher(r, n, 1.0), _fisher(rho, n, 1 + rho**2 / 2))
    clusters = cross(groups)
    if clusters.max() + 1 < FEWEST_CLUSTERS:
        return Correlation(n, Estimate(r), Estimate(rho))
    blocks = clusters % JACKKNIFE_BLOCKS
    left_out = np.array([coefficients((blocks != block).astype(float)) for block in range(blocks.max() + 1)])
    return Correlation(n, _jackknife(r, left_out[:, 0]), _jackknife(rho, left_out[:, 1]))


def _jackknife(r: float, left_out: Floats) -> Estimate:
    if not (np.abs([r, *left_out]) < 1 - 1e-12).all() or not varies(left_out):
        return Estimate(r)
    df = len(left_out) - 1
    low, high = wald_interval(math.atanh(r), math.sqrt(df * np.arctanh(left_out).var()), df)
    return Estimate(r, (math.tanh(low), math.tanh(high)))


def _pearson(x: Floats, y: Floats, weights: Floats) -> float:
    x, y = (values - weights @ values / weights.sum() for values in (x, y))
    spread = math.sqrt(float(weights @ x**2) * float(weights @ y**2))
    return max(-1.0, min(1.0, float(weights @ (x * y)) / spread)) if spread > 1e-18 else math.nan


def _fisher(r: float, n: int, inflation: float) -> Estimate:
    """`inflation` is Bonett and Wright's allowance for ranks."""
    if n < 4 or abs(r) > 1 - 1e-12:
        return Estimate(r)
    margin = critical_value(None) * math.sqrt(inflation / (n - 3))
    return Estimate(r, (math.tanh(math.atanh(r) - margin), math.tanh(math.atanh(r) + margin)))


def cv_star(values: Sequence[float], lowest: float = 0.0) -> float | None:
    """Belz's small-sample coefficient of variation, in percent, on a scale that starts at zero."""
    n, shifted = len(values), np.array(values) - lowest
    if n < 2 or shifted.mean() <= 0:
        return None
    c4 = math.sqrt(2 / (n - 1)) * math.exp(special.gammaln(n / 2) - special.gammaln((n - 1) / 2))
    return float(100 * (1 + 1 / (4 * n)) * shifted.std(ddof=1) / c4 / shifted.mean())


def outcome(first: Comparison, second: Comparison) -> Outcome:
    """What became of a finding in a second run. Both compare the same two systems."""
    if first.p is None or second.p is None:
        return "untested"
    if first.significant and second.significant:
        same_sign = (first.estimate or 0) * (second.estimate or 0) > 0
        return "held" if same_sign == (first.a == second.a) else "reversed"
    return "lost" if first.significant else "new" if second.significant else "neither"

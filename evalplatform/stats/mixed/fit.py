"""A fitted mixed model, as plain data that can be stored as JSON."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from evalplatform.stats.contrasts import Comparison

Family = Literal["linear", "logistic", "ordinal"]


@dataclass(frozen=True)
class MixedFit:
    """`effects` are relative to the first of `systems`.

    `problem` says why there is no fit, and `caveat` why it should not be reported yet.
    """

    family: Family
    n: int = 0
    problem: str = ""
    caveat: str = ""
    systems: list[str] = field(default_factory=list)
    effects: list[float] = field(default_factory=list)
    covariance: list[list[float]] = field(default_factory=list)
    df: list[list[float]] = field(default_factory=list)
    sds: dict[str, float] = field(default_factory=dict)
    thresholds: list[float] = field(default_factory=list)
    log_likelihood: float | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def converged(self) -> bool:
        return not self.problem

    def contrast(self, a: str, b: str) -> Comparison:
        comparison = Comparison(a, b, "mixed", n=self.n)
        if self.problem:
            return comparison.noting(self.problem)
        if a not in self.systems or b not in self.systems:
            return comparison.noting("One of them is left out of the model.")
        i, j = self.systems.index(a), self.systems.index(b)
        estimate = self.effects[i] - self.effects[j]
        variance = self.covariance[i][i] + self.covariance[j][j] - 2 * self.covariance[i][j]
        df = self.df[i][j] if self.df else None
        comparison = comparison.with_wald_test(estimate, math.sqrt(variance), df)
        if self.family == "linear":
            return comparison.in_units_of(math.hypot(*self.sds.values()))
        return replace(comparison, effect_size=math.exp(estimate), effect_name="odds ratio")

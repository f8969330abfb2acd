"""The linear mixed model by REML, with Satterthwaite's degrees of freedom."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalplatform.stats.mixed.effects import CrossedEffects, Precision
from evalplatform.stats.mixed.optimum import NotConvergedError, covariance_at_optimum, jacobian, minimise
from evalplatform.stats.ratings import Codes, Floats

LARGEST_RATIO = 300.0


@dataclass(frozen=True)
class LinearFit:
    """`means` holds each system's mean, and `df` the degrees of freedom of each difference."""

    means: Floats
    covariance: Floats
    df: Floats
    sds: Floats
    residual_sd: float
    log_likelihood: float


class Reml:
    """Parameters are the factors' deviations relative to the residual's."""

    def __init__(self, values: Floats, systems: Codes, effects: CrossedEffects) -> None:
        self.effects = effects
        columns = np.column_stack([np.eye(systems.max() + 1)[systems], values])
        self.products = columns.T @ columns
        ones = np.ones(len(effects.sizes))
        self.sums = np.column_stack([effects.gather(column, ones) for column in columns.T])
        self.weights = np.ones(len(values))
        self.df = len(values) - columns.shape[1] + 1

    def solve(self, ratios: Floats) -> tuple[Floats, Floats, float, float]:
        """The means, their unscaled covariance, the penalised squares and the log determinants."""
        precision = Precision(self.effects, ratios, self.weights)
        scaled = self.sums * np.repeat(ratios, self.effects.sizes)[:, None]
        reduced = self.products - scaled.T @ precision.solve(scaled)
        covariance = np.linalg.inv(reduced[:-1, :-1])
        means = covariance @ reduced[:-1, -1]
        squares = max(float(reduced[-1, -1] - reduced[-1, :-1] @ means), 1e-300)
        determinants = precision.log_determinant() - np.linalg.slogdet(covariance)[1]
        return means, covariance, squares, float(determinants)

    def loss(self, ratios: Floats, variance: float | None = None) -> float:
        """The negative log likelihood, at the best residual variance unless one is given."""
        _, _, squares, determinants = self.solve(ratios)
        variance = variance or squares / self.df
        return (determinants + squares / variance + self.df * math.log(2 * math.pi * variance)) / 2


def fit_linear(
    values: Floats, systems: Codes, effects: CrossedEffects, on_step: Callable[[], None]
) -> LinearFit:
    centre, scale = float(values.mean()), float(values.std())
    model = Reml((values - centre) / scale, systems, effects)

    def objective(ratios: Floats) -> tuple[float, Floats]:
        on_step()
        return model.loss(ratios), jacobian(model.loss, ratios)

    factors = len(effects.sizes)
    bounds = [(-LARGEST_RATIO, LARGEST_RATIO)] * factors
    ratios, loss, slope = minimise(objective, np.full(factors, 0.7), bounds, len(values))
    means, unscaled, squares, _ = model.solve(ratios)
    variance = squares / model.df
    if np.abs(ratios).max() >= LARGEST_RATIO or variance < 1e-8:
        raise NotConvergedError("no noise is left to estimate, as when raters never differ")

    def gradient(at: Floats) -> Floats:
        on_step()
        return jacobian(lambda point: model.loss(point[:-1], math.exp(point[-1])), at, 1e-3)

    def difference_variances(at: Floats) -> Floats:
        covariance = model.solve(at[:-1])[1] * math.exp(at[-1])
        return np.diag(covariance)[:, None] + np.diag(covariance) - 2 * covariance

    optimum = np.append(ratios, math.log(variance))
    uncertainty = covariance_at_optimum(np.append(slope, 0), jacobian(gradient, optimum, 1e-3))
    slopes = jacobian(difference_variances, optimum)
    spread = np.einsum("iab,ij,jab->ab", slopes, uncertainty, slopes)
    df = 2 * difference_variances(optimum) ** 2 / np.maximum(spread, 1e-300)
    residual_sd = scale * math.sqrt(variance)
    return LinearFit(
        means=centre + scale * means,
        covariance=unscaled * residual_sd**2,
        df=df,
        sds=np.abs(ratios) * residual_sd,
        residual_sd=residual_sd,
        log_likelihood=-loss - model.df * math.log(scale),
    )

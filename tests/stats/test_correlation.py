import numpy as np
import pytest
from scipy import stats

from evalplatform.stats.contrasts import Comparison
from evalplatform.stats.correlation import correlate, cv_star, outcome

X = np.random.default_rng(0).integers(5, size=30).astype(float)
Y = X + np.random.default_rng(1).integers(4, size=30)


def test_correlations_with_ties_equal_scipys():
    found = correlate(X, Y)
    assert found.spearman.value == pytest.approx(stats.spearmanr(X, Y).statistic)
    assert found.pearson.ci == pytest.approx(tuple(stats.pearsonr(X, Y).confidence_interval()))


def test_copies_of_a_source_do_not_narrow_the_interval():
    groups = np.arange(30)
    once, copied = correlate(X, Y, groups), correlate(*(np.repeat(each, 5) for each in (X, Y, groups)))
    assert copied.spearman.ci == pytest.approx(once.spearman.ci)


def test_the_interval_covers_the_true_correlation_of_clustered_outputs():
    generator, groups, covered = np.random.default_rng(2), np.repeat(np.arange(30), 4), 0
    for _ in range(150):
        shared, own_x, own_y = generator.normal(size=(3, 30))[:, groups] + generator.normal(size=(3, 120))
        low, high = correlate(shared + own_x, shared + own_y, groups).pearson.ci
        covered += low < 0.5 < high
    assert 0.91 < covered / 150 < 0.99


def test_what_is_undefined_is_none():
    assert correlate(X, np.ones(30)).pearson.value is None
    assert correlate(X, X, np.arange(30)).pearson.ci is None
    assert cv_star([1, 1], lowest=1) is None


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        (Comparison("A", "B", "paired", 1, p=0.01, p_adjusted=0.01), "held"),
        (Comparison("B", "A", "paired", -1, p=0.01, p_adjusted=0.01), "held"),
        (Comparison("B", "A", "paired", 1, p=0.01, p_adjusted=0.01), "reversed"),
        (Comparison("A", "B", "paired", 1, p=0.03, p_adjusted=0.06), "lost"),
        (Comparison("A", "B", "paired"), "untested"),
    ],
)
def test_what_became_of_a_finding(second, verdict):
    assert outcome(Comparison("A", "B", "paired", 0.5, p=0.001, p_adjusted=0.003), second) == verdict

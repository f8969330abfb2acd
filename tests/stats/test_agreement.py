import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from statsmodels.stats import inter_rater

from evalplatform.stats.agreement import measure_agreement
from evalplatform.stats.alpha import Pairable, alpha
from evalplatform.stats.inference import bootstrap_weights
from evalplatform.stats.raters import pair_raters, profile_raters, rank_items
from evalplatform.stats.ratings import Question
from tests.stats.samples import from_grid, from_rows

ORDINAL = Question("q")
LEVELS = ["nominal", "ordinal", "interval"]
grids = st.lists(
    st.lists(st.sampled_from([None, 1, 2, 3, 7]), min_size=4, max_size=4), min_size=1, max_size=12
)


def reference_alpha(grid, level):
    return krippendorff.alpha(np.array(grid, dtype=float).T, level_of_measurement=level)


@given(grids, st.sampled_from(LEVELS))
def test_alpha_equals_the_krippendorff_packages(grid, level):
    data = Pairable.of(from_grid(grid))
    assume(len(set(data.values)) > 1)
    assert alpha(data, level).value == pytest.approx(reference_alpha(grid, level), abs=1e-9)


@pytest.mark.parametrize(("level", "answers"), [*((level, 4) for level in LEVELS), ("ordinal", 16)])
def test_the_interval_is_that_of_resampling_whole_sources(level, answers):
    generator = np.random.default_rng(1)
    sources = np.clip(
        generator.integers(answers, size=(8, 2, 1)) + generator.integers(-1, 2, (8, 2, 3)), 0, answers
    )
    rows = [
        (rater, source, "AB"[system], value) for (source, system, rater), value in np.ndenumerate(sources)
    ]
    resampled = [
        reference_alpha(np.repeat(sources, weights.astype(int), axis=0).reshape(-1, 3), level)
        for block in bootstrap_weights(8)
        for weights in block
    ]
    found = alpha(Pairable.of(from_rows(rows)), level, with_interval=True)
    assert found.ci == pytest.approx(np.quantile(resampled, [0.025, 0.975]))


def test_ordinal_alpha_of_many_distinct_answers():
    grid = np.random.default_rng(2).normal(size=(60, 1)) + np.random.default_rng(3).normal(size=(60, 2))
    assert alpha(Pairable.of(from_grid(grid)), "ordinal").value == pytest.approx(
        reference_alpha(grid, "ordinal")
    )


@given(grids, st.randoms())
def test_agreement_does_not_depend_on_the_order_of_rows(grid, random):
    ratings = from_grid(grid)
    shuffled = ratings.take(np.array(random.sample(range(len(ratings)), len(ratings)), dtype=int))
    first, second = (measure_agreement(each, ORDINAL).alpha for each in (ratings, shuffled))
    assert (first.value, *(first.ci or ())) == pytest.approx((second.value, *(second.ci or ())))


def test_the_kappas_equal_statsmodels():
    grid = np.clip(
        np.random.default_rng(4).integers(4, size=(40, 1))
        + np.random.default_rng(5).integers(2, size=(40, 2)),
        0,
        3,
    )
    found = {
        key: each.value for key, each in measure_agreement(from_grid(grid), ORDINAL).coefficients.items()
    }
    table = inter_rater.to_table(grid)[0]
    assert found["cohen_kappa"] == pytest.approx(inter_rater.cohens_kappa(table).kappa)
    assert found["cohen_kappa_quadratic"] == pytest.approx(
        inter_rater.cohens_kappa(table, wt="quadratic").kappa
    )
    assert found["fleiss_kappa"] == pytest.approx(
        inter_rater.fleiss_kappa(inter_rater.aggregate_raters(grid)[0])
    )


def test_the_intraclass_correlations_of_shrout_and_fleiss_example():
    grid = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    found = measure_agreement(from_grid(grid), Question("q", "interval")).coefficients
    assert {key: round(each.value, 2) for key, each in found.items()} == {
        "icc1": 0.17,
        "icc1k": 0.44,
        "icc2": 0.29,
        "icc2k": 0.62,
    }
    assert (*found["icc1"].ci, *found["icc1k"].ci) == pytest.approx((-0.13, 0.72, -0.88, 0.91), abs=0.005)


def test_a_low_alpha_among_near_unanimous_answers_is_explained():
    # Gwet's (2008) example: 118 of 125 items agree, kappa is -0.029 and AC1 0.941.
    found = measure_agreement(
        from_grid([[1, 1]] * 118 + [[1, 0]] * 5 + [[0, 1]] * 2), Question("q", "binary")
    )
    assert found.raw == pytest.approx(118 / 125)
    assert found.coefficients["gwet_ac1"].value == pytest.approx(0.9408, abs=1e-4)
    assert found.coefficients["fleiss_kappa"].value == pytest.approx(-0.0288, abs=1e-4)
    assert "low although 94% of pairs of ratings agree" in found.explanation


@pytest.mark.parametrize(
    ("grid", "reason"),
    [
        ([], "no answers"),
        ([[1], [2]], "only one rater"),
        ([[1, None], [None, 2]], "no item has more than one rating"),
        ([[3, 3], [3, 3], [1, None]], "every answer on the items rated twice or more is the same"),
    ],
)
def test_an_undefined_alpha_says_why(grid, reason):
    found = measure_agreement(from_grid(grid), ORDINAL)
    assert set(found.alphas.values()) == {None}
    assert reason in found.explanation


def test_a_rater_who_repeats_an_answer_does_not_agree_with_themselves():
    found = measure_agreement(
        from_rows([("r", s, "A", s) for s in (1, 1, 2, 2)] + [("q", 3, "A", 1)]), ORDINAL
    )
    assert found.alpha.value is None


def test_raters_are_set_beside_the_others():
    ratings = from_grid([[1, 1, 4], [2, 2, 3], [3, 3, 2], [4, 4, 1], [1, 3, 4], [2, None, None]])
    first, _, contrary = profile_raters(ratings, ORDINAL)
    assert (len(first.values), first.shared, first.same_answer) == (6, 5, pytest.approx(0.4))
    assert contrary.lean == pytest.approx((14 - 12) / 5)
    assert contrary.correlation == pytest.approx(np.corrcoef([4, 3, 2, 1, 4], [1, 2, 3, 4, 2])[0, 1])
    pair = pair_raters(ratings, ORDINAL)[0]
    assert (pair.shared, pair.same_answer) == (5, 0.8)
    assert pair.alpha == pytest.approx(reference_alpha([[1, 1], [2, 2], [3, 3], [4, 4], [1, 3]], "ordinal"))


def test_the_most_disputed_item_comes_first():
    ratings = from_grid([[2, 2, 3], [1, 4, 4], [1, 2, 3], [4, None, None]])
    assert [(item.source, item.dispute) for item in rank_items(ratings, ORDINAL)] == [
        ("1", pytest.approx(3**0.5)),
        ("2", 1),
        ("0", pytest.approx(3**-0.5)),
        ("3", None),
    ]
    assert rank_items(ratings, Question("q", "nominal"))[0].source == "2"

from dataclasses import astuple, replace

import numpy as np
import pytest
from statsmodels.stats.power import TTestPower

from evalplatform.stats.planning import learn_from_pilot, simulate_power
from evalplatform.stats.power import (
    Design,
    Variances,
    design_power,
    detectable_effect,
    quick_power,
    sources_needed,
)
from evalplatform.stats.preferences import head_to_head
from evalplatform.stats.ratings import count_distinct, cross
from evalplatform.stats.simulation import Scale, draw_answers, draw_choices, lay_out
from tests.stats.samples import by_source

FOUR_POINTS, MOSTLY_YES = Scale.even([1, 2, 3, 4]), Scale((0, 1), (0.2, 0.8))


def test_the_formula_is_the_power_of_a_paired_t_test():
    # A difference has variance 2 * (0.1 + (0.2 + 0.4 / 2) / 2) = 0.6, and three systems make three pairs.
    found = design_power(Design(30, 3, 2, 2), 0.4, Variances(0.2, 0.1, 0.2, 0.1, 0.4))
    assert found == pytest.approx(TTestPower().power(0.4 / 0.6**0.5, 30, 0.05 / 3))


def test_the_sources_needed_are_the_fewest_that_reach_the_power():
    design = Design(1, 2, 1, 3, 10)
    needed = sources_needed(design, 0.3)
    assert (
        design_power(replace(design, sources=needed - 1), 0.3)
        < 0.8
        <= design_power(replace(design, sources=needed), 0.3)
    )
    assert sources_needed(design, 0.0001) is None


def test_the_check_before_launch_agrees_with_itself():
    assert quick_power(sources=40, d=detectable_effect(sources=40)) == pytest.approx(0.8)
    assert (quick_power(sources=1), detectable_effect(sources=1), quick_power(sources=10**6)) == (0, None, 1)


@pytest.mark.parametrize(
    ("design", "scale"), [(Design(50, 2, 2, 2), FOUR_POINTS), (Design(90, 2, 1, 2, 5), MOSTLY_YES)]
)
def test_simulation_agrees_with_the_formula(design, scale):
    low, high = simulate_power(design, 0.3 * scale.sd, scale, Variances(), runs=400).ci
    assert low - 0.02 < design_power(design, 0.3) < high + 0.02


def test_a_layout_gives_each_item_its_ratings_from_different_raters():
    design = Design(50, 3, 2, 2, 3)
    layout = lay_out(design, np.random.default_rng(0))
    assert set(np.bincount(layout.unit.codes)) == {2}
    assert count_distinct(layout.rater.codes) == design.raters == 200
    assert count_distinct(cross(layout.rater.codes, layout.unit.codes)) == 600


def test_simulated_answers_have_the_variances_and_the_difference_asked_for():
    generator, wanted = np.random.default_rng(1), Variances(0.2, 0.15, 0.25, 0.0, 0.4)
    layout, latent = lay_out(Design(20_000, 2, 2, 2), generator), FOUR_POINTS.before_cutting(wanted)
    answers = draw_answers(layout, latent, FOUR_POINTS, generator).values[np.argsort(layout.unit.codes)]
    # Within a source: the first rating, another of its output, of its system, and of the other system.
    first = np.corrcoef(answers.reshape(-1, 8)[:, [0, 1, 2, 4]].T)[0, 1:]
    assert first == pytest.approx([0.6, 0.35, 0.2], abs=0.02)
    apart = draw_answers(
        lay_out(Design(20_000), generator), latent, MOSTLY_YES, generator, MOSTLY_YES.shift_for(0.1)
    )
    assert apart.of_system("0").values.mean() - apart.of_system("1").values.mean() == pytest.approx(
        0.1, abs=0.01
    )


def test_a_pilot_of_real_ratings_gives_about_the_typical_variances(fluency):
    assert astuple(learn_from_pilot(fluency).variances) == pytest.approx(astuple(Variances()), abs=0.04)


def test_a_pilot_with_one_rating_an_item_does_not_take_everything_for_noise():
    learnt = learn_from_pilot(by_source(A=[4, 3, 4, 1, 2, 4, 3], B=[3, 3, 2, 1, 1, 3, 1])).variances
    assert sum(astuple(learnt)) == pytest.approx(1)
    assert learnt.output / learnt.noise == pytest.approx(Variances().output / Variances().noise)
    assert learn_from_pilot(by_source(A=[2, 2], B=[2, 2])) is None


def test_power_for_choices_is_that_of_a_test_on_margins():
    design = Design(150, 3, pairwise=True)
    assert (design.items, Design(150, 5, pairwise=True).items) == (450, 1500)
    assert design_power(design, 0.25) == pytest.approx(TTestPower().power(0.25, 150, 0.05 / 3))
    design = Design(70, 2, 1, 3, 10, pairwise=True)
    low, high = simulate_power(design, 0.25, Scale.even([-1, 1]), Variances(), runs=400).ci
    assert low - 0.03 < design_power(design, 0.25) < high + 0.02


def test_simulated_choices_have_the_margin_asked_for():
    generator, scale = np.random.default_rng(0), Scale((-1, 0, 1), (0.4, 0.2, 0.4))
    layout = lay_out(Design(20_000, 4, pairwise=True), generator)
    choices = draw_choices(layout, Variances(), scale, generator, scale.shift_for(0.3, pairwise=True))
    margins = [head_to_head(choices, *pair).estimate for pair in ("01", "23")]
    assert margins == pytest.approx([0.3, 0], abs=0.02)

"""How often each test finds a difference that is not there: python -m benchmarks.calibration

Every simulated system is equally good, so a test at the 5% level should reject in 5% of studies.
"""

import argparse
import sys
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from evalplatform.stats.alpha import Pairable, alpha
from evalplatform.stats.compare import Method, Test, compare_systems
from evalplatform.stats.mixed.model import fit_mixed
from evalplatform.stats.power import Design, Variances
from evalplatform.stats.ratings import Question, Ratings
from evalplatform.stats.simulation import Scale, draw_answers, lay_out

RUNS = 2000
TARGET = (0.035, 0.065)
FOUR_POINTS = Scale((1, 2, 3, 4), (0.14, 0.21, 0.25, 0.40))


@dataclass(frozen=True)
class Scenario:
    """`variances` are shares of the answers' variance. `ratings` stops collection early.

    `is_linear` has the mixed model take the answers as points.
    """

    name: str
    design: Design
    scale: Scale
    variances: Variances
    ratings: int | None = None
    is_linear: bool = False

    @property
    def question(self) -> Question:
        return Question("answer", "binary" if len(self.scale.values) == 2 else "ordinal")

    @property
    def methods(self) -> dict[str, Method]:
        published: Test = "z" if self.question.level == "binary" else "t"
        return {
            "default": Method(),
            "published": Method(published),
            "one-sided": Method(published, one_sided=True),
        }


# Source, interaction and output add up to the agreement that each paper reports, where it has one.
SCENARIOS = [
    Scenario(
        "Complexity: 300 items, 233 raters with three each",
        Design(50, 3, 2, 3, items_per_rater=3),
        Scale((1, 2, 3, 4), (0.35, 0.30, 0.22, 0.13)),
        Variances(0.05, 0.02, 0.07, 0.25, 0.61),
        ratings=699,
    ),
    Scenario(
        "Fluency: 300 items, two raters rate all",
        Design(50, 3, 2, 2),
        FOUR_POINTS,
        Variances(0.10, 0.05, 0.48, 0.05, 0.32),
    ),
    Scenario(
        "Factuality: the same, with yes or no",
        Design(50, 3, 2, 2),
        Scale((0, 1), (0.5, 0.5)),
        Variances(0.10, 0.05, 0.44, 0.02, 0.39),
    ),
    Scenario(
        "Simplification: 990 items, one yes or no each",
        Design(198, 5, 1, 1, items_per_rater=30),
        Scale((0, 1), (0.13, 0.87)),
        Variances(0.10, 0.05, 0.20, 0.05, 0.60),
    ),
    Scenario(
        "Ten samples a term, two raters rate all",
        Design(50, 3, 10, 2),
        FOUR_POINTS,
        Variances(0.10, 0.10, 0.35, 0.05, 0.40),
    ),
]


def rejections(ratings: Ratings, scenario: Scenario, *, with_model: bool) -> dict[str, bool]:
    """Whether each method rejects for one pair of systems, and for any pair after Holm."""
    question, found = scenario.question, {}
    modelled = Question("answer", "interval") if scenario.is_linear else question
    fit = fit_mixed(ratings, modelled) if with_model else None
    methods = scenario.methods | ({"mixed": Method("mixed")} if fit and fit.converged else {})
    for name, method in methods.items():
        comparisons = compare_systems(ratings, question, method, fit)
        (p,) = [each.p for each in comparisons if {each.a, each.b} == {"0", "1"}]
        found[name] = p is not None and p < 0.05
        found[f"{name}, any pair"] = any(each.significant for each in comparisons)
    return found


def false_positive_rates(
    scenario: Scenario, runs: int, models: int = 0, seed: int = 1
) -> dict[str, tuple[int, int]]:
    """For each method, the studies in which it rejected and those in which it was tried."""
    generator = np.random.default_rng(seed)
    latent = scenario.scale.before_cutting(scenario.variances)
    rejected, tried = Counter[str](), Counter[str]()
    for run in range(runs):
        layout = lay_out(scenario.design, generator)
        layout = layout.take(np.arange(scenario.ratings or len(layout)))
        found = rejections(
            draw_answers(layout, latent, scenario.scale, generator), scenario, with_model=run < models
        )
        tried.update(found.keys())
        rejected.update(name for name, rejects in found.items() if rejects)
    return {name: (rejected[name], tried[name]) for name in tried}


def alpha_coverage(scenario: Scenario, runs: int, seed: int = 2) -> float:
    """How often alpha's interval holds the mean alpha of all the studies, each with new raters."""
    generator = np.random.default_rng(seed)
    latent = scenario.scale.before_cutting(scenario.variances)
    studies = (
        draw_answers(lay_out(scenario.design, generator), latent, scenario.scale, generator)
        for _ in range(runs)
    )
    found = [alpha(Pairable.of(ratings), "ordinal", with_interval=True) for ratings in studies]
    centre = np.mean([each.value or 0 for each in found])
    return sum(each.ci is not None and each.ci[0] <= centre <= each.ci[1] for each in found) / runs


def with_raters_alike(scenario: Scenario) -> Scenario:
    """Alpha's interval is for the raters at hand, so it should hold where changing them changes nothing."""
    shares = scenario.variances
    return replace(scenario, variances=replace(shares, rater=0, noise=shares.noise + shares.rater))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=RUNS)
    parser.add_argument(
        "--mixed", type=int, default=0, metavar="N", help="also fit a model in the first N runs"
    )
    parser.add_argument("--linear", action="store_true", help="make that model the linear one")
    parser.add_argument(
        "--alpha", type=int, default=0, metavar="N", help="also check alpha's interval in N runs"
    )
    parser.add_argument(
        "--design", default="", metavar="WORD", help="only the designs with this in their name"
    )
    options = parser.parse_args()
    missed = []
    scenarios = [each for each in SCENARIOS if options.design.lower() in each.name.lower()]
    if not scenarios or options.runs < 1:
        parser.error("there is nothing to simulate")
    for scenario in scenarios:
        rates = false_positive_rates(replace(scenario, is_linear=options.linear), options.runs, options.mixed)
        print(scenario.name)
        for name, (rejected, tried) in rates.items():
            print(f"  {name:<22}{rejected / tried:7.2%} of {tried:,}")
        if options.alpha and scenario.design.ratings_per_item > 1:
            for name, each in (("alike", with_raters_alike(scenario)), ("who differ", scenario)):
                covered = alpha_coverage(each, options.alpha)
                print(f"  alpha's interval covers {covered:.1%} of {options.alpha:,}, with raters {name}")
        if not TARGET[0] <= rates["default"][0] / options.runs <= TARGET[1]:
            missed.append(scenario.name)
    if options.runs < RUNS:
        print(f"The target is judged on {RUNS:,} runs or more; with fewer, chance alone can miss it.")
        return
    if missed:
        sys.exit(f"The default test is outside {TARGET[0]:.1%} to {TARGET[1]:.1%} for: {'; '.join(missed)}")
    print(f"The default test rejects in {TARGET[0]:.1%} to {TARGET[1]:.1%} of every design's studies.")


if __name__ == "__main__":
    main()

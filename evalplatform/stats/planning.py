"""Power by simulating the design itself, and the variances that a pilot gives for it."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from evalplatform.stats.compare import Method, compare_systems
from evalplatform.stats.inference import Estimate, wilson_interval
from evalplatform.stats.mixed.model import INTERACTION, fit_mixed
from evalplatform.stats.power import Design, Variances
from evalplatform.stats.ratings import Factor, Question, Ratings, cross
from evalplatform.stats.simulation import Scale, draw_answers, draw_choices, lay_out

RUNS = 1000
LAYOUTS = 10


@dataclass(frozen=True)
class Pilot:
    variances: Variances
    scale: Scale


def simulate_power(
    design: Design, difference: float, scale: Scale, variances: Variances, runs: int = RUNS, seed: int = 0
) -> Estimate:
    """How often the default test finds a true `difference` in the right direction, after Holm."""
    shift = scale.shift_for(difference, pairwise=design.pairwise)
    if shift is None:
        return Estimate()
    generator, latent = np.random.default_rng(seed), scale.before_cutting(variances)
    layouts = [lay_out(design, generator) for _ in range(LAYOUTS)]
    draw = draw_choices if design.pairwise else draw_answers
    question, found = Question("answer", "interval", pairwise=design.pairwise), 0
    for run in range(runs):
        ratings = draw(layouts[run % LAYOUTS], latent, scale, generator, shift)
        found += any(
            c.significant and {c.a, c.b} == {"0", "1"} and ((c.estimate or 0) > 0) == (c.a == "0")
            for c in compare_systems(ratings, question, Method())
        )
    return Estimate(found / runs, wilson_interval(found / runs, runs))


def learn_from_pilot(ratings: Ratings) -> Pilot | None:
    """Variance shares from a linear mixed model, or None where the pilot cannot support one.

    What a pilot cannot tell apart (an output from its only rating, say) is shared out as the
    defaults do it. Taking it all for noise would promise too much from more ratings an item.
    """
    fit = fit_mixed(ratings, Question("answer", "interval"), with_interaction=True)
    if not fit.converged:
        return None
    renamed = {INTERACTION: "interaction", "residual": "noise"}
    found = {renamed.get(name, name): sd**2 for name, sd in fit.sds.items()}
    typical = asdict(Variances())
    holders = {name: name if name in found else "noise" for name in typical}
    if "interaction" not in found and "output" in found:
        holders["interaction"] = "output"
    pooled = {holder: sum(typical[n] for n in typical if holders[n] == holder) for holder in found}
    total = sum(found.values())
    shares = {n: found[holder] / total * typical[n] / pooled[holder] for n, holder in holders.items()}
    return Pilot(Variances(**shares), Scale.observed(ratings.values))


def learn_from_choices(choices: Ratings) -> Pilot | None:
    """The same for a pairwise pilot: each pair counts as a system, and each choice as a margin."""
    pairs = Factor.numbered(cross(choices.system.codes, choices.opponent.codes))
    margins = 2 * choices.values - 1
    pilot = learn_from_pilot(replace(choices, system=pairs, values=margins))
    return pilot and replace(pilot, scale=Scale.observed(np.concatenate([margins, -margins])))

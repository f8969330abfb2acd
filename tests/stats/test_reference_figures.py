"""Every figure of expected/statistics.json, which came from R, statsmodels and the papers."""

from dataclasses import replace

import numpy as np
import pytest

from evalplatform.results.analysis.evidence import Evidence
from evalplatform.results.analysis.results import Analysis
from evalplatform.results.paper.study_tables import summary
from evalplatform.stats.agreement import measure_agreement
from evalplatform.stats.compare import Method, compare_pairs, compare_systems
from evalplatform.stats.contrasts import independent_t_test
from evalplatform.stats.correlation import cv_star
from evalplatform.stats.describe import summarise_systems
from evalplatform.stats.mixed.model import fit_mixed
from evalplatform.stats.power import independent_sample_size
from evalplatform.stats.preferences import both_sides
from evalplatform.stats.ratings import Question, Ratings, cross, first_rows, standardise_by_rater
from tests.stats.samples import as_printed, by_source

ORDINAL, INTERVAL, BINARY = (Question("q", level) for level in ("ordinal", "interval", "binary"))
FIELDS = {"t": "statistic", "df": "df", "p": "p", "difference": "estimate", "cohen_d": "effect_size"}


@pytest.mark.parametrize("name", ["all_raters", "raters_001_002"])
def test_means_alphas_and_t_tests_of_the_fluency_ratings(fluency, expected, name):
    ratings = fluency if name == "all_raters" else fluency.take(fluency.rater.among(["001", "002"]))
    figures = expected["definitions_fluency"][name]
    assert {
        s: {"n": f.n, "mean": f.mean, "sd": f.sd} for s, f in summarise_systems(ratings, ORDINAL).items()
    } == {
        system: {key: as_printed(value) for key, value in each.items()}
        for system, each in figures["systems"].items()
    }
    assert measure_agreement(ratings, ORDINAL).alphas == {
        k: as_printed(v) for k, v in figures["alpha"].items()
    }
    tests = {"paired_t_on_term_means": "paired", "independent_t_on_ratings": "t"}
    for key in tests.keys() & figures.keys():
        by_pair = {f"{c.a}_{c.b}": c for c in compare_systems(ratings, ORDINAL, Method(tests[key]))}
        for pair in figures[key].keys() - {"note"}:
            found, reference = by_pair[pair], dict(figures[key][pair])
            if "ci95" in reference:
                assert list(found.ci) == list(map(as_printed, reference.pop("ci95")))
            assert {f: getattr(found, FIELDS[f]) for f in reference} == {
                f: as_printed(v) for f, v in reference.items()
            }


@pytest.mark.parametrize(
    ("name", "question"), [("linear", INTERVAL), ("ordinal", ORDINAL), ("logistic", BINARY)]
)
def test_mixed_models_of_the_fluency_ratings(fluency, expected, name, question):
    reference = expected["definitions_fluency"]["all_raters"][f"{name}_mixed"]
    fit = fit_mixed(
        replace(fluency, values=1.0 * (fluency.values >= 3)) if name == "logistic" else fluency, question
    )
    assert (fit.family, fit.converged) == (name, True)
    for system in ("GeDi", "DExperts"):
        found = fit.contrast(system, "SVM")
        assert found.estimate == pytest.approx(reference[system]["estimate"], abs=0.01)
        assert found.se == pytest.approx(reference[system]["se"], rel=0.03)
        assert found.df == pytest.approx(reference[system].get("df"), abs=0.01)
    for factor, sd in reference.get("sd", {}).items():
        assert fit.sds[factor.removesuffix("_id").lower()] == pytest.approx(sd, abs=0.001)
    if name != "linear":
        assert fit.log_likelihood == pytest.approx(reference["log_likelihood"], abs=0.01)
    if name == "ordinal":
        for_svm = np.array(fit.thresholds) - fit.effects[fit.systems.index("SVM")]
        assert for_svm == pytest.approx(reference["thresholds"], abs=0.001)


def test_agreement_on_slider_ratings(columns_of, expected):
    figures = expected["simplicity_da"]
    table = columns_of(figures["file"])
    ratings = Ratings.of(
        map(float, table["simplicity"]),
        rater=table["rater_id"],
        source=table["sent_id"],
        system=table["sys_name"],
    )
    assert measure_agreement(ratings, INTERVAL).alphas == {
        k: as_printed(v) for k, v in figures["alpha"].items()
    }
    found = measure_agreement(standardise_by_rater(ratings), INTERVAL).coefficients
    assert {key: each.value for key, each in found.items()} == {
        key: as_printed(value) for key, value in figures["on_per_rater_z_scores"].items()
    }


def test_the_second_papers_z_tests_against_each_columns_best(expected):
    for column in expected["cripwell_table_4"]["columns"].values():
        ratings = by_source(
            **{name: [1] * yes + [0] * (column["n"] - yes) for name, yes in column["yes"].items()}
        )
        best = max(column["yes"], key=column["yes"].get)
        found = compare_systems(ratings, BINARY, Method("z", one_sided=True, correction="none"))
        assert {c.b: c.p_adjusted for c in found if c.a == best and c.estimate > 0} == {
            system: as_printed(p) for system, p in column["one_sided_p_against_best"].items()
        }


def test_the_first_papers_t_values_from_its_means_and_deviations(expected):
    table = expected["august_table_7"]
    spread = np.resize([-1.0, 1.0], table["n"])
    samples = {
        s: table[s][0] + table[s][1] * spread / spread.std(ddof=1) for s in ("SVM", "GeDi", "DExperts")
    }
    for other in ("GeDi", "DExperts"):
        found = independent_t_test(samples["SVM"], samples[other], "SVM", other)
        assert found.statistic == as_printed(table["t"][f"SVM_{other}"])
        assert found.effect_size == as_printed(table["cohen_d"][f"SVM_{other}"])


def test_sample_sizes_and_cv_star(expected):
    sizes = expected["power"]["independent_t_d_0.5_power_0.8_alpha_0.05"]
    assert independent_sample_size(0.5, sides=1) == as_printed(sizes["one_sided_n"])
    assert independent_sample_size(0.5) == as_printed(sizes["two_sided_n"])
    assert cv_star(expected["cv_star"]["values"]) == as_printed(expected["cv_star"]["result"])


def test_the_published_win_rates_and_alpha_of_real_pairwise_choices(columns_of):
    wide = columns_of("data/reprohum-paraphrase-pairwise/responses.csv")
    choices = [
        (
            rater,
            f"{wide[f'dataset{n}'][row]} {wide[f'ix{n}'][row]}",
            wide[f"systema{n}"][row],
            wide[f"systemb{n}"][row],
            wide[f"meaning{n}"][row] == "False",
        )
        for row, rater in enumerate(wide["prolific_pid"])
        for n in range(32)
    ]
    careless = {rater for rater, _, a, b, first_won in choices if (a if first_won else b) == "distractor"}
    kept = [c for c in choices if c[0] not in careless and not {"distractor", "golds", "inputs"} & {*c[2:4]}]
    rater, source, system, opponent, won = zip(*kept, strict=True)
    ratings = Ratings.of(won, rater=rater, source=source, system=system, opponent=opponent)
    question = Question("meaning", "nominal", pairwise=True)
    published = columns_of("data/reprohum-paraphrase-pairwise/published_results.csv")
    rates = {name: 100 * each.mean for name, each in summarise_systems(both_sides(ratings), question).items()}
    assert rates == pytest.approx(
        dict(zip(published["system"], map(float, published["win_percentage"]), strict=True))
    )
    assert measure_agreement(ratings, question).alpha.value == as_printed(0.539)


def test_shuffled_system_names_fool_the_published_test_and_not_the_default(fluency):
    ratings = fluency.take(fluency.rater.among(["001", "002", "009", "010"]))
    units = cross(ratings.unit.codes)
    rows, generator = first_rows(units), np.random.default_rng(0)
    in_order = np.argsort(ratings.source.codes[rows], kind="stable").reshape(50, 6)
    rejected = {"paired": 0, "t": 0}
    for _ in range(500):
        twin = np.empty(300, int)
        twin[in_order] = rows[generator.permuted(in_order, axis=1)]
        null = replace(
            ratings, system=ratings.system.take(twin[units]), condition=ratings.condition.take(twin[units])
        )
        for test in rejected:
            rejected[test] += compare_pairs(null, ORDINAL, [("SVM", "GeDi")], Method(test))[0].significant
    assert 0.025 < rejected["paired"] / 500 < 0.075
    assert rejected["t"] / 500 > 0.1


def test_the_second_papers_stars(expected):
    printed = {
        "fluency/minor": {"Reference": "*", "PG_Dyn": "*", "plan_LED_para": "*", "plan_ConBART": "**"},
        "adequacy/major": {"Reference": "*"},
        "simplicity/minor": {"Reference": "*", "plan_LED_para": "*"},
        "simplicity/major": {"Reference": "*"},
        # The paper leaves this cell bare, although its p is 0.039.
        "simplicity/all": {"Reference": "*"},
    }
    for name, column in expected["cripwell_table_4"]["columns"].items():
        rows = by_source(**{s: [1] * yes + [0] * (column["n"] - yes) for s, yes in column["yes"].items()})
        evidence = Evidence(name, (BINARY,), rows, {"q": rows.values})
        table = summary(Analysis(evidence, Method("z", one_sided=True, correction="none")))
        stars = {row.cells[0].text: row.cells[1].text.lstrip("0123456789.") for row in table.rows}
        assert {system: each for system, each in stars.items() if each} == printed.get(name, {})

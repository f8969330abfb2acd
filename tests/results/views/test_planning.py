import pytest
from scipy import stats
from statsmodels.stats.power import TTestPower

from evalplatform.errors import Refusal
from evalplatform.results.hypotheses import declare_hypothesis
from evalplatform.results.study_design import design_of
from evalplatform.results.study_facts import sampling
from evalplatform.stats.power import Design
from evalplatform.studies.lifecycle import launch_study
from evalplatform.studies.models import Rating
from tests.factories import add_ratings, make_study
from tests.results.studies import EVERY_KIND, pairwise_study, system_of, table_on, url, words

BOTH_CONDITIONS = [(name, condition) for name in ("Ant", "Bee", "Cat") for condition in ("high", "low")]


def test_a_draft_has_the_design_that_it_is_launched_with(project):
    study = make_study(project, "complexity", 30, BOTH_CONDITIONS, launch=False, sample_size=25)
    assert design_of(study) == Design(25, 3, 2, 2, 3)
    launch_study(study)
    assert design_of(study) == Design(25, 3, 2, 2, 3)


def test_sources_of_one_group_count_once_for_power(project):
    study = make_study(project, sources=6, systems=BOTH_CONDITIONS[::2], launch=False)
    study.dataset.sources.filter(key__in=["s0", "s1", "s2", "s3"]).update(group="one article")
    assert (design_of(study).sources, design_of(study).outputs_per_source) == (3, 2)


def test_planning_gives_power_both_ways_with_raters_and_cost(project, reader):
    study = make_study(project, "complexity", 50, BOTH_CONDITIONS, launch=False)
    options = {"difference": 0.4, "seconds_per_rating": 60, "per_hour": 10, "fee_percent": 20, "simulate": 1}
    page = reader.get(url(study, "planning"), options)
    assert page.context["simulated"][0] == pytest.approx(page.context["power"], abs=7)
    entered, *smallest = ([cell.cell.text for cell in row] for row in page.context["rows"])
    assert entered[1:6] + entered[7:] == ["2", "50", "300", "600", "200", "120.00"]
    assert all(80 <= float(row[6]) < 82 for row in smallest)


def test_a_pilot_lends_its_variances(project, study, reader):
    draft = make_study(project, "every-kind", protocol_text=EVERY_KIND, launch=False)
    page = reader.get(url(draft, "planning"), {"question": "ease", "pilot": study.pk})
    assert dict(page.context["shares"])["noise"] > 70
    assert "These come from the pilot" in page.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"difference": 3.5}, "cannot be this far apart"),
        ({"difference": "nan"}, "Enter a number"),
        ({"sources": 0}, "greater than or equal to 1"),
        ({"sources": 1}, "No difference on this scale reaches 80% power"),
        ({"sources": 1_000_000, "simulate": 1}, "Too large to simulate"),
    ],
)
def test_an_odd_plan_gets_a_plain_answer(project, reader, options, message):
    assert message in words(reader.get(url(make_study(project, launch=False), "planning"), options).text)


def test_a_declared_hypothesis_is_tested_on_its_own_side_only(project, reader):
    study = make_study(project, sources=6, systems=[("Ant", ""), ("Bee", "")], launch=False)
    for question, higher, lower in (("fluency", "Ant", "Bee"), ("relevance", "Bee", "Ant")):
        reader.post(url(study, "planning-declare"), {"question": question, "higher": higher, "lower": lower})
    launch_study(study)
    scores = {"Ant": [4, 3, 4, 2, 4, 3], "Bee": [2, 3, 1, 1, 3, 2]}
    add_ratings(
        study,
        "ann",
        lambda item: dict.fromkeys(
            ("fluency", "relevance"), scores[system_of(item).name][int(item.source.key[1])]
        ),
    )
    page = reader.get(url(study))
    for name, side in (("Fluency", "greater"), ("Relevance", "less")):
        (row,) = table_on(page, f"{name}: hypotheses declared before launch")
        assert row[-1] == f"{stats.ttest_rel(scores['Ant'], scores['Bee'], alternative=side).pvalue:.3f}"
    assert "do not show that Bee is above Ant" in page.text
    assert "doubles the rate" not in page.text


def test_hypotheses_are_fixed_at_launch(project, reader):
    study = make_study(project, launch=False)
    kept = declare_hypothesis(study, "fluency", "Aardvark (high)", "Aardvark (low)")
    dropped = declare_hypothesis(study, "fluency", "Zebu", "Aardvark")
    reader.post(url(study, "planning-retract", dropped.pk))
    launch_study(study)
    assert "fixed at launch" in reader.post(url(study, "planning-retract", kept.pk), follow=True).text
    with pytest.raises(Refusal, match="fixed at launch"):
        declare_hypothesis(study, "fluency", "Zebu", "Aardvark")
    assert list(study.hypotheses.all()) == [kept]


@pytest.mark.parametrize(
    "hypothesis",
    [
        ("fluency", "Zebu", "Zebu"),
        ("fluency", "Zebu", "Yak"),
        ("fluency", "Aardvark", "Aardvark (low)"),
        ("fluency", "Aardvark", "Zebu"),
        ("beauty", "Zebu", "Aardvark (low)"),
    ],
)
def test_a_hypothesis_that_cannot_be_tested_or_hedges_another_is_refused(project, hypothesis):
    study = make_study(project, launch=False)
    declare_hypothesis(study, "fluency", "Zebu", "Aardvark")
    with pytest.raises(Refusal):
        declare_hypothesis(study, *hypothesis)


def test_a_pairwise_study_is_planned_by_its_margin_of_wins(project, reader):
    pilot = pairwise_study(project)
    assert (design_of(pilot).items, design_of(pilot).pairwise) == (pilot.item_count, True)
    page = reader.get(url(pilot, "planning"), {"sources": 200, "ratings_per_item": 1})
    assert page.context["power"] == pytest.approx(100 * TTestPower().power(0.2, 200, 0.05 / 3))
    ties = sum(each.answers["preferred"] == "tie" for each in Rating.objects.all()) / 48
    learnt = reader.get(url(pilot, "planning"), {"pilot": pilot.pk})
    assert learnt.context["sd"] == pytest.approx(100 * (1 - ties) ** 0.5)


def test_a_stratified_draft_is_planned_and_described_at_its_real_size(project):
    study = make_study(project, sources=30, launch=False, stratify_by="change", per_stratum=4, seed=5)
    for place, source in enumerate(study.dataset.sources.all()):
        source.meta = {"change": "minor" if place % 2 else "major"}
        source.save()
    assert design_of(study).sources == 8
    assert sampling(study).startswith("We drew at random up to 4 sources for each value of change (seed 5).")

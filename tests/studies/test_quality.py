import random
from datetime import timedelta

import pytest
from django.db.models import Count, F

from evalplatform.errors import Refusal
from evalplatform.studies.eligibility import NoWork
from evalplatform.studies.exclusions import exclude_rater, reinstate_rater, withdraw_rater
from evalplatform.studies.models import Rating
from evalplatform.studies.quotas import change_rules
from evalplatform.studies.submitting import give_consent, submit_rating
from evalplatform.studies.turns import next_turn
from tests.factories import make_study
from tests.studies.raters import PLAIN, enter, first_turn, miscounted_items, rate_on

SIX_SYSTEMS = [(name, level) for name in ("Aardvark", "Marmot", "Zebu") for level in ("high", "low")]
TRAINING = """
quality:
  practice:
    - {output: Practise on this., expect: {quality: [4]}, feedback: It is flawless.}
  qualification:
    - {output: First test., expect: {quality: [3, 4]}}
    - {output: Second test., expect: {quality: [1]}}
  pass_percent: 100
"""
CHECKS = """
quality:
  attention: [{output: Answer 1., expect: {quality: [1]}}, {output: Answer 1 again., expect: {quality: [1]}}]
  gold: [{output: Plainly bad., expect: {quality: [1, 2]}}]
  check_every: 4
  allowed_failures: 1
"""


def study_with(project, quality="", **design):
    return make_study(project, "plain", protocol_text=PLAIN + quality, **design)


def same_throughout(rating):
    return {"complexity": 2, "difficulty": 2}


def test_the_complexity_study_fills_up_after_four_low_effort_workers_are_excluded(project):
    study = make_study(project, "complexity", sources=50, systems=SIX_SYSTEMS, ratings_per_item=3)
    chance, careless = random.Random(0), {"w3", "w120", "w250", "w299"}

    def careful(rating):
        # Careful workers also give one answer throughout now and then, but take their time.
        Rating.objects.filter(pk=rating.pk).update(shown_at=F("shown_at") - timedelta(seconds=20))
        return {"complexity": chance.randint(1, 2), "difficulty": chance.randint(1, 2)}

    for number in range(400):
        name = f"w{number}"
        if rate_on(enter(study, name), same_throughout if name in careless else careful) != NoWork.DONE:
            break
    excluded = study.enrolments.exclude(excluded_at=None)
    assert set(excluded.values_list("participant__external_id", flat=True)) == careless
    usable = Rating.objects.usable().values("item").annotate(n=Count("pk")).values_list("n", flat=True)
    assert list(usable) == [3] * 300
    assert Rating.objects.submitted().count() == 900 + 4 * 3


def test_a_low_effort_worker_still_completes_the_task(project):
    visit = enter(make_study(project, "complexity"), "a")
    assert rate_on(visit, same_throughout) == NoWork.DONE
    visit.refresh_from_db()
    assert visit.finished_at is not None
    assert visit.enrolment.reason.startswith("Low effort: 6 equal answers")


def test_equal_answers_to_a_task_that_was_cut_short_exclude_nobody(project):
    rate_on(enter(make_study(project, "complexity", sources=1), "a"), same_throughout)
    assert Rating.objects.usable().count() == 1


@pytest.mark.parametrize(("second_test", "stage"), [(1, "rating"), (2, "screened_out")])
def test_only_the_qualification_round_decides_who_rates(project, second_test, stage):
    visit = enter(study_with(project, TRAINING), "a")
    answers = iter([1, 3, second_test])
    rate_on(visit, lambda rating: {"quality": next(answers)}, most=3)
    visit.enrolment.refresh_from_db()
    assert visit.enrolment.stage == stage
    assert not Rating.objects.submitted().exists()


def test_a_qualification_answer_cannot_be_changed(project):
    visit = enter(study_with(project, TRAINING), "a")
    rate_on(visit, most=2)
    with pytest.raises(Refusal, match="cannot be changed"):
        submit_rating(visit, 2, {"quality": 4})


def test_each_block_holds_one_check_at_a_place_that_varies(project):
    study = study_with(project, CHECKS, ratings_per_item=6)
    orders = set()
    for name in "abcdef":
        visit = enter(study, name)
        rate_on(visit, lambda rating: {"quality": 1})
        is_check = [
            kind != "regular"
            for kind in visit.ratings.order_by("number").values_list("item__kind", flat=True)
        ]
        assert [sum(is_check[start : start + 5]) for start in (0, 5, 10)] == [1, 1, 1]
        orders.add(tuple(is_check))
    assert len(orders) > 1
    assert Rating.objects.usable().count() == 6 * 12


def test_one_failed_check_too_many_excludes_and_a_researcher_can_overrule_it(project):
    study = study_with(project, CHECKS, ratings_per_item=1)
    visit = enter(study, "a")
    assert rate_on(visit, lambda rating: {"quality": 4}) == NoWork.DONE
    assert visit.ratings.filter(passed=False).count() == 2
    assert not study.items.filter(held__gt=0).exists()
    reinstate_rater(visit.enrolment)
    rate_on(visit, lambda rating: {"quality": 4})
    assert Rating.objects.usable().count() == 12


def test_an_exclusion_reopens_items_and_taking_it_back_keeps_the_cap(project):
    study = study_with(project, sources=1, ratings_per_item=1)
    first = enter(study, "a")
    rate_on(first)
    exclude_rater(first.enrolment, "Rated at random.")
    rate_on(enter(study, "b", size=2))
    reinstate_rater(first.enrolment)
    assert first.ratings.filter(is_surplus=True).count() == 2
    assert Rating.objects.usable().count() == 5
    assert miscounted_items(study) == []


def test_a_rater_who_withdraws_leaves_nothing_to_analyse(project):
    study = make_study(project, "complexity")
    visit = enter(study, "a")
    held = rate_on(visit, same_throughout, most=1)
    withdraw_rater(visit.enrolment)
    assert submit_rating(visit, held.number, same_throughout(held))[1] == NoWork.WITHDRAWN
    assert visit.enrolment.demographics == {}
    assert not Rating.objects.submitted().exists()
    assert not study.items.filter(held__gt=0).exists()
    with pytest.raises(Refusal, match="withdrew"):
        reinstate_rater(visit.enrolment)


def test_no_item_is_given_without_consent(project):
    visit = enter(make_study(project, "complexity"), "a")
    assert give_consent(visit, False) == next_turn(visit) == NoWork.DECLINED
    assert not Rating.objects.exists()


def test_a_study_can_be_closed_to_the_raters_of_another(project):
    earlier, later = study_with(project), study_with(project)
    waiting = enter(later, "entered both early")
    change_rules(later, closed_to=[earlier])
    for name in ("a", "entered both early"):
        rate_on(enter(earlier, name), most=1)
    enter(earlier, "only looked")
    assert first_turn(enter(later, "a")) == first_turn(waiting) == NoWork.SCREENED_OUT
    assert isinstance(first_turn(enter(later, "only looked")), Rating)

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from hypothesis import given
from hypothesis import strategies as st

from evalplatform.crowd.demand import tasks_needed
from evalplatform.crowd.models import Recruitment
from evalplatform.crowd.money import HourlyPay, fee_on, hourly_pay
from evalplatform.studies.lifecycle import launch_study
from evalplatform.studies.models import Visit
from tests.crowd.steps import confirm, enter, notices, recruit_on_prolific, upload, url
from tests.factories import make_study


@pytest.mark.parametrize(
    ("reward", "assignments", "fee"),
    [
        ("0.50", 9, "0.10"),
        ("0.50", 10, "0.20"),
        ("0.20", 1, "0.04"),
        ("0.01", 1, "0.01"),
        ("0.13", 1, "0.03"),
    ],
)
def test_mturks_fee_is_a_fifth_doubled_from_ten_assignments_and_at_least_a_cent(reward, assignments, fee):
    assert fee_on(Recruitment(channel="mturk"), Decimal(reward), assignments) == Decimal(fee)


def test_half_a_cent_of_a_fee_rounds_up():
    assert fee_on(Recruitment(channel="prolific", fee_percent=Decimal(25)), Decimal("0.10")) == Decimal(
        "0.03"
    )


@given(st.integers(1, 7200), st.integers(0, 2000), st.integers(0, 3000))
def test_the_suggested_bonus_is_the_least_that_reaches_the_floor(seconds, cents, floor_cents):
    pay = HourlyPay(seconds, Decimal(cents) / 100, Decimal(floor_cents) / 100, timed=1)

    topped_up = cents + pay.shortfall * 100

    assert topped_up * 3600 >= floor_cents * seconds
    assert pay.shortfall == 0 or (topped_up - 1) * 3600 < floor_cents * seconds


def test_hourly_pay_follows_the_real_median_and_warns_until_a_bonus_makes_up_for_it(study, prolific, boss):
    places = recruit_on_prolific(study, prolific)
    assert hourly_pay(places).rate == 10 and "below the floor" not in boss.get(url(places, "detail")).text
    for number in (1, 2, 3):
        enter(prolific.address_for(number))
    enter(prolific.address_for(4), answers={"complexity": "1", "difficulty": "1"})
    enter(prolific.address_for(5), items=1)
    for visit, minutes in zip(Visit.objects.order_by("pk"), (4, 5, 60), strict=False):
        Visit.objects.filter(pk=visit.pk).update(created_at=F("finished_at") - timedelta(minutes=minutes))

    expected = (
        "By the median time, this pays $6.00 an hour, below the floor of $8.00. It takes $0.17 more a task."
    )
    assert expected in notices(boss.get(url(places, "detail")))

    upload(boss, places, {2: ("AWAITING REVIEW", 360)})
    assert hourly_pay(places).rate == 5

    confirm(boss, places, "bonus", whom="finished", amount="0.30", reason="Overtime")
    boss.post(url(places, "ledger"), {"paid": list(places.ledger.values_list("pk", flat=True))})
    assert hourly_pay(places).rate == 8 and "below the floor" not in boss.get(url(places, "detail")).text


@pytest.mark.parametrize(
    ("protocol", "design", "size", "tasks"),
    [
        ("complexity", {}, 3, 8),
        ("complexity", {"overlap_percent": 25}, 3, 9),
        ("complexity", {"ratings_per_item": 3}, 100, 3),
        ("simplification", {}, 5, 5),
        ("simplification", {"most_per_rater": 2}, None, 12),
        ("simplification", {}, None, None),
        ("fluency-relevance", {}, None, 2),
    ],
)
def test_a_draft_and_the_launched_study_need_the_same_tasks(project, protocol, design, size, tasks):
    study = make_study(project, protocol, launch=False, **design)
    assert tasks_needed(study, size) == tasks

    launch_study(study)
    assert tasks_needed(study, size) == tasks

"""A worker's way through a HIT, and what reconciling makes of it."""

from datetime import timedelta
from decimal import Decimal
from urllib.parse import quote

import pytest
from django.utils import timezone

from evalplatform.crowd.models import Submission
from evalplatform.studies.models import Participant, Rating, Visit
from tests.crowd.steps import (
    ask_mturk,
    do_hit,
    enter,
    held_by,
    hidden_fields,
    notices,
    order,
    recruit,
    statuses,
    url,
    work,
)
from tests.factories import make_study


@pytest.fixture
def hits(study, boss):
    published = recruit(study, "mturk")
    order(boss, published, "publish")
    return published


@pytest.fixture
def one_task(project, boss):
    """A study that one task fills, so that any item still held would show."""
    study = make_study(project, "complexity", sources=3, systems=[("Zebu", "")], ratings_per_item=1)
    published = recruit(study, "mturk")
    order(boss, published, "publish", assignments=2)
    return published


def long_ago():
    return timezone.now() - timedelta(hours=2)


def test_a_preview_shows_the_task_and_stores_nothing(hits, mturk, client):
    shown = client.get(mturk.frame_address(next(iter(mturk.hits))))

    assert "How complicated is the definition" in shown.text and "only one HIT" in shown.text
    assert "Wording 0" not in shown.text and "X-Frame-Options" not in shown and not shown.cookies
    assert not any(model.objects.exists() for model in (Participant, Visit, Rating, Submission))


def test_no_form_for_mturk_is_shown_until_the_ratings_are_saved(hits, mturk):
    address = mturk.frame_address(assignment=mturk.accept("AONE"))

    assert "externalSubmit" not in enter(address, items=2).text
    end = enter(address)

    assert f'action="{mturk.origin}/mturk/externalSubmit"' in end.text
    assert Rating.objects.usable().count() == 3 and hidden_fields(enter(address)) == hidden_fields(end)


@pytest.mark.parametrize(
    "forged",
    ["https://forged.invalid", "{}.forged.invalid", "{}@forged.invalid", "{}/elsewhere", "javascript:1", ""],
)
def test_a_forged_submit_address_is_refused_and_stores_nothing(hits, mturk, client, forged):
    honest = mturk.frame_address(assignment=mturk.accept("AONE"))

    response = client.get(honest.replace(quote(mturk.origin, safe=""), quote(forged.format(mturk.origin))))

    assert response.status_code == 400 and "does not come from the marketplace" in response.text
    assert "forged.invalid" not in response.text and not Participant.objects.exists()
    assert client.get(honest + "/").status_code == 303


def test_a_returned_assignment_goes_to_another_worker_who_alone_is_paid(one_task, mturk, boss):
    assignment = mturk.accept("AFIRST")
    enter(mturk.frame_address(assignment=assignment), items=1)
    mturk.take_back(assignment)
    assert held_by("AFIRST") == 2

    assert do_hit(mturk, "ASECOND") == assignment
    ask_mturk(boss, one_task)
    order(boss, one_task, "approve", whom="owed")
    order(boss, one_task, "bonus", whom="finished", amount="0.25", reason="Thank you")

    raters = Rating.objects.usable().values_list("enrolment__participant__external_id", flat=True)
    assert sorted(raters) == ["AFIRST", "ASECOND", "ASECOND"]
    assert statuses(one_task) == {"AFIRST": "returned", "ASECOND": "approved"}
    assert mturk.received == {"ASECOND": Decimal("0.75")}


def test_a_worker_who_submits_after_the_lease_ended_is_stored_and_paid(one_task, mturk, boss):
    late = enter(mturk.frame_address(assignment=mturk.accept("ALATE")), items=2)
    Rating.objects.filter(state="held").update(expires_at=long_ago())
    do_hit(mturk, "APROMPT")

    assert mturk.submit(hidden_fields(work(late)))
    ask_mturk(boss, one_task)
    order(boss, one_task, "approve", whom="owed")

    own = Rating.objects.usable().filter(enrolment__participant__external_id="ALATE").order_by("number")
    assert [rating.is_surplus for rating in own] == [False, False, True]
    assert mturk.received == {"ALATE": Decimal("0.50"), "APROMPT": Decimal("0.50")}


def test_work_finished_after_mturks_deadline_is_handed_in_with_the_next_hit_once(hits, mturk, boss):
    first = mturk.accept("ASLOW")
    end = enter(mturk.frame_address(assignment=first))
    mturk.accepted.pop(first)
    assert not mturk.submit(hidden_fields(end))
    hits.submissions.update(opened_at=long_ago())
    ask_mturk(boss, hits)

    do_hit(mturk, "ASLOW")
    third = enter(mturk.frame_address(assignment=mturk.accept("ASLOW")))
    ask_mturk(boss, hits)
    order(boss, hits, "approve", whom="owed")

    assert "externalSubmit" not in third.text
    assert Rating.objects.usable().count() == 3 and mturk.received == {"ASLOW": Decimal("0.50")}


def test_reconciling_frees_the_items_of_an_abandoned_assignment_only(hits, mturk, boss):
    for worker in ("AGONE", "ABUSY"):
        enter(mturk.frame_address(assignment=mturk.accept(worker)), items=0)
    hits.submissions.filter(person="AGONE").update(opened_at=long_ago())

    ask_mturk(boss, hits)

    assert statuses(hits) == {"AGONE": "timed_out", "ABUSY": "opened"}
    assert (held_by("AGONE"), held_by("ABUSY")) == (0, 3)


def test_the_complexity_task_is_done_once(hits, mturk):
    do_hit(mturk, "AONE")

    again = enter(mturk.frame_address(assignment=mturk.accept("AONE")))

    assert "already taken part" in again.text and "return the HIT" in again.text
    assert "externalSubmit" not in again.text and Rating.objects.count() == 3


def test_a_simplification_hit_is_one_paragraph_and_can_be_repeated(project, boss, mturk):
    hits = recruit(make_study(project, "simplification", sources=1), "mturk", assignments_per_hit=1)
    order(boss, hits, "publish", assignments=2)

    for hit_id in mturk.hits:
        do_hit(mturk, "AKEEN", hit_id)

    assert [visit.ratings.count() for visit in Visit.objects.all()] == [1, 1]
    assert Participant.objects.count() == 1


def test_reconciling_reads_every_page_and_books_what_mturk_approved_by_itself(hits, mturk, boss):
    done = [do_hit(mturk, f"AWORKER{n}") for n in range(5)]
    mturk.approve_assignment(done[4])
    mturk.mishaps["ListAssignmentsForHIT"] = [None, "throttle"]

    assert [ask_mturk(boss, hits).state for _ in range(2)] == ["done", "done"]

    assert sorted(statuses(hits).values()) == ["approved"] + ["submitted"] * 4
    assert list(hits.ledger.filter(kind="reward").values_list("state", "amount", "fee")) == [
        ("done", Decimal("0.50"), Decimal("0.10"))
    ]


def test_a_submission_without_work_is_pointed_out_and_not_approved_with_the_rest(hits, mturk, boss):
    do_hit(mturk, "AHONEST")
    mturk.submit({"assignmentId": mturk.accept("AIDLE"), "receipt": "MADEUP"})
    ask_mturk(boss, hits)

    order(boss, hits, "approve", whom="owed")

    assert "without finished work: 1" in notices(boss.get(url(hits, "detail")))
    assert statuses(hits) == {"AHONEST": "approved", "AIDLE": "submitted"}


def test_a_hit_that_mturk_has_deleted_does_not_stop_reconciling(hits, mturk, boss):
    order(boss, hits, "publish", assignments=1)
    gone, kept = mturk.hits
    do_hit(mturk, "AONE", kept)
    del mturk.hits[gone]

    job = ask_mturk(boss, hits)

    assert statuses(hits) == {"AONE": "submitted"} and gone in job.log.first().text

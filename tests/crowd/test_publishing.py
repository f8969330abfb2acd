from datetime import timedelta
from decimal import Decimal

import pytest
from botocore.config import Config
from django.utils import timezone

from evalplatform.crowd import endpoints
from evalplatform.crowd.demand import hits_of
from evalplatform.crowd.mturk import requester
from evalplatform.crowd.orders import plan_hits
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import retry_job
from evalplatform.studies.lifecycle import close_study, pause_study
from tests.crowd.steps import (
    ask_mturk,
    confirm,
    do_hit,
    finish_job,
    form_for,
    hidden_fields,
    notices,
    order,
    recruit,
    states,
    url,
)
from tests.factories import make_study

EVERY_TRY = 6


@pytest.fixture
def hits(study):
    return recruit(study, "mturk", assignments_per_hit=3)


def test_the_first_papers_study_is_priced_before_anything_is_published(project, boss, mturk):
    hits = recruit(make_study(project, "complexity", sources=100), "mturk")

    shown = boss.post(url(hits, "order", "publish"))

    # 300 definitions, two ratings each, three to a task: 200 tasks at $0.50, and a fee of 20%.
    assert "Publish 200 assignments in 23 HITs" in shown.text
    assert all(sum in shown.text for sum in ("$100.00", "$20.00", "$120.00", "$10.00"))
    assert not mturk.calls and not hits.ledger.exists()


def test_hits_carry_the_terms_and_at_most_nine_assignments(study, boss, mturk):
    terms = {"countries": "english-speaking", "least_approval_percent": 98, "least_approved": 500}
    hits = recruit(study, "mturk", title="Read & <rate>", duration_minutes=45, **terms)

    assert order(boss, hits, "publish", assignments=20).state == "done"

    assert [hit["MaxAssignments"] for hit in mturk.hits.values()] == [9, 9, 2]
    (kind,) = mturk.types.values()
    assert (kind["Title"], kind["Reward"], kind["AssignmentDurationInSeconds"]) == (
        "Read & <rate>",
        "0.50",
        2700,
    )
    locale, share, number = kind["QualificationRequirements"]
    assert (locale["QualificationTypeId"], locale["Comparator"]) == ("00000000000000000071", "In")
    assert [place["Country"] for place in locale["LocaleValues"]] == ["AU", "CA", "GB", "IE", "NZ", "US"]
    assert (share["QualificationTypeId"], share["IntegerValues"]) == ("000000000000000000L0", [98])
    assert (number["QualificationTypeId"], number["IntegerValues"]) == ("00000000000000000040", [500])
    assert {hit.external_id for hit in hits_of(hits)} == set(mturk.hits)


def test_only_hits_of_ten_or_more_bear_the_double_fee(study):
    plan = plan_hits(recruit(study, "mturk", assignments_per_hit=10), 12, "http://testserver/")

    assert [entry.fee for entry in plan.entries] == [Decimal("2.00"), Decimal("0.20")]
    assert "doubles its fee" in " ".join(plan.warnings) and "needs only 8 more" in " ".join(plan.warnings)


def test_the_ledger_is_written_before_mturk_is_called(hits, boss, mturk):
    confirm(boss, hits, "publish")

    assert states(hits, "hit") == ["waiting"] * 3 and not mturk.calls


@pytest.mark.parametrize("is_sent_meanwhile", [False, True])
def test_a_confirmation_sent_twice_publishes_once(hits, boss, mturk, run_jobs, is_sent_meanwhile):
    address = url(hits, "order", "publish")
    accepted = hidden_fields(boss.post(address, {"assignments": 3}))

    boss.post(address, accepted)
    if is_sent_meanwhile:
        run_jobs()
    again = boss.post(address, accepted, follow=True)
    run_jobs()

    assert len(mturk.hits) == 1 and "notice error" in again.text


def test_a_price_that_changed_after_it_was_shown_is_not_charged(hits, boss):
    address = url(hits, "order", "publish")
    accepted = hidden_fields(boss.post(address, {"assignments": 3}))
    hits.reward = Decimal(5)
    hits.save()

    assert "has changed since you saw it" in notices(boss.post(address, accepted, follow=True))
    assert not hits.ledger.exists()


def test_a_confirmation_for_one_marketplace_does_not_hold_for_another(hits):
    in_sandbox = plan_hits(hits, 3, "https://testserver/")
    accepted, hits.marketplace = in_sandbox.fingerprint, "live"

    assert in_sandbox.fingerprint != accepted


def test_a_ledger_restored_from_before_publishing_finds_its_hits_again(hits, boss, mturk):
    order(boss, hits, "publish")
    hits.ledger.all().delete()
    mturk.days_passed = 2

    order(boss, hits, "publish")

    assert len(mturk.hits) == 3 and {hit.external_id for hit in hits_of(hits)} == set(mturk.hits)


def test_a_hit_that_was_given_up_for_lost_is_booked_once_mturk_lists_it(hits, boss, mturk):
    mturk.mishaps["CreateHITWithHITType"], mturk.listings_lag = ["cut off"] * EVERY_TRY, True
    order(boss, hits, "publish", assignments=3)
    hits.ledger.update(attempted_at=timezone.now() - timedelta(minutes=11))
    ask_mturk(boss, hits)
    boss.post(url(hits, "ledger"), {"cancel": ""})
    assert states(hits, "hit") == ["cancelled"]

    mturk.listings_lag = False
    ask_mturk(boss, hits)

    assert [hit.external_id for hit in hits_of(hits)] == list(mturk.hits)


def test_nothing_is_published_for_a_recruitment_that_was_closed_meanwhile(hits, boss, mturk):
    placed = confirm(boss, hits, "publish")
    boss.post(url(hits, "change", "close"))

    assert "is closed" in finish_job(placed).error and not mturk.hits


def test_a_timeout_in_the_middle_of_publishing_makes_no_second_hit(hits, boss, mturk, monkeypatch):
    monkeypatch.setattr(requester, "CONFIG", requester.CONFIG.merge(Config(read_timeout=1)))
    mturk.mishaps["CreateHITWithHITType"] = [None, "time out"]
    mturk.listings_lag = True

    assert order(boss, hits, "publish").state == "done"

    assert mturk.calls["CreateHITWithHITType"] >= 4 and len(mturk.hits) == 3
    assert {hit.external_id for hit in hits_of(hits)} == set(mturk.hits)


@pytest.mark.parametrize("days", [0, 2])
@pytest.mark.parametrize("mishap", ["cut off", "lost", "throttle", "fault"])
def test_publishing_that_broke_off_is_resumed_also_after_the_token_is_forgotten(
    hits, boss, mturk, run_jobs, mishap, days
):
    mturk.mishaps["CreateHITWithHITType"] = [None, None] + [mishap] * EVERY_TRY
    job = order(boss, hits, "publish", assignments=12)
    assert job.state == "failed" and "safe to try again" in job.error
    assert states(hits, "hit") == ["done", "done", "unconfirmed", "waiting"]

    mturk.days_passed = days
    retry_job(job)
    run_jobs()

    assert states(hits, "hit") == ["done"] * 4 and len(mturk.hits) == 4


def test_brief_throttling_and_faults_are_waited_out(hits, boss, mturk):
    mturk.mishaps["CreateHITWithHITType"] = ["throttle", "throttle", None, "fault"]

    assert order(boss, hits, "publish").state == "done" and len(mturk.hits) == 3


def test_a_refusal_stops_publishing_and_the_rest_can_be_sent_again(hits, boss, mturk):
    mturk.mishaps["CreateHITWithHITType"] = [None, "refuse"]

    assert order(boss, hits, "publish").error == "MTurk refused: Told to refuse."
    assert states(hits, "hit") == ["done", "refused", "waiting"]
    assert "not confirmed yet" in notices(boss.post(url(hits, "order", "publish"), follow=True))

    assert order(boss, hits, "resend").state == "done" and len(mturk.hits) == 3


def test_an_unanswered_call_can_be_cancelled_only_once_it_is_known_to_be_lost(hits, boss, mturk):
    mturk.mishaps["CreateHITWithHITType"] = ["lost"] * EVERY_TRY
    order(boss, hits, "publish", assignments=6)

    ask_mturk(boss, hits)
    boss.post(url(hits, "ledger"), {"cancel": ""})
    assert states(hits, "hit") == ["unconfirmed", "cancelled"]

    hits.ledger.update(attempted_at=timezone.now() - timedelta(minutes=11))
    ask_mturk(boss, hits)
    boss.post(url(hits, "ledger"), {"cancel": ""})
    assert states(hits, "hit") == ["cancelled", "cancelled"] and not mturk.hits


def test_expiring_also_takes_down_a_hit_whose_creation_was_never_confirmed(hits, boss, mturk):
    mturk.mishaps["CreateHITWithHITType"] = [None] + ["cut off"] * EVERY_TRY
    order(boss, hits, "publish")

    assert ask_mturk(boss, hits, "expire").state == "done"

    assert [hit["Expiration"] < mturk.now() for hit in mturk.hits.values()] == [True, True]
    assert states(hits, "hit") == ["done", "done", "cancelled"]


def test_what_is_on_offer_is_not_published_again_and_an_exclusion_asks_for_more(hits, boss, mturk):
    order(boss, hits, "publish")
    do_hit(mturk, "ACAREFUL")
    assert "already cover" in notices(boss.post(url(hits, "order", "publish"), follow=True))

    do_hit(mturk, "AHASTY", answers={"complexity": "1", "difficulty": "1"})

    assert "Publish 1 assignment in 1 HIT" in boss.post(url(hits, "order", "publish")).text


def test_nothing_is_published_for_a_study_that_has_stopped(hits, boss, mturk):
    placed = confirm(boss, hits, "publish")
    pause_study(hits.study)

    assert "no longer running" in finish_job(placed).error and not mturk.hits
    assert "must be running" in notices(boss.post(url(hits, "order", "publish"), follow=True))


def test_live_hits_of_a_closed_study_are_pointed_out(hits, boss):
    order(boss, hits, "publish")
    close_study(hits.study)

    assert "Expire them" in notices(boss.get(url(hits, "detail")))


def test_published_terms_cannot_be_changed(hits, boss):
    order(boss, hits, "publish")
    terms = {name: value for name, value in form_for(hits.study, "mturk", reward="9").data.items() if value}

    assert "terms are fixed" in notices(boss.post(url(hits, "edit"), terms))
    hits.refresh_from_db()
    assert hits.reward == Decimal("0.50")


def test_the_sandbox_is_the_default_and_live_needs_the_servers_leave(study, monkeypatch):
    monkeypatch.delenv("EVALPLATFORM_MTURK_ENDPOINT")
    assert "marketplace" in form_for(study, "mturk", marketplace="live").errors

    monkeypatch.setenv("EVALPLATFORM_MTURK_LIVE_PROJECTS", f"other, {study.project.slug}")
    assert form_for(study, "mturk", marketplace="live").is_valid()
    default = recruit(study, "mturk")
    assert "-sandbox." in endpoints.find_marketplace(study.project, default.marketplace).endpoint
    with pytest.raises(Refusal, match="needs an https address"):
        plan_hits(default, 1, "http://testserver/")


def test_missing_keys_are_named_before_anything_enters_the_ledger(hits, boss, monkeypatch):
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")

    assert "AWS_SECRET_ACCESS_KEY" in notices(boss.post(url(hits, "order", "publish"), follow=True))
    assert not hits.ledger.exists()

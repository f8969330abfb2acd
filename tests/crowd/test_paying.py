import csv
from decimal import Decimal

import pytest
from botocore.config import Config

from evalplatform.crowd.money import spent
from evalplatform.crowd.mturk import requester
from evalplatform.studies.models import Enrolment
from tests.crowd.steps import (
    ask_mturk,
    confirm,
    do_hit,
    hidden_fields,
    notices,
    order,
    recruit,
    states,
    statuses,
    url,
)

EVERY_TRY = 6
BONUS = {"whom": "finished", "amount": "0.30", "reason": "It took longer than we said."}


@pytest.fixture
def hits(study, boss, mturk):
    """Two submitted assignments. The second worker is excluded for low effort."""
    published = recruit(study, "mturk")
    order(boss, published, "publish")
    do_hit(mturk, "ACAREFUL")
    do_hit(mturk, "AHASTY", answers={"complexity": "2", "difficulty": "2"})
    ask_mturk(boss, published)
    return published


def each(amount):
    return dict.fromkeys(["ACAREFUL", "AHASTY"], Decimal(amount))


def only(hits, worker):
    return hits.submissions.get(person=worker).pk


def test_a_worker_excluded_from_the_analysis_is_approved_like_any_other(hits, boss, mturk):
    assert Enrolment.objects.get(participant__external_id="AHASTY").excluded_at

    order(boss, hits, "approve", whom="owed")

    assert mturk.received == each("0.50") and not mturk.calls["RejectAssignment"]
    assert str(spent(hits)) == "$1.20, of which $0.20 is fees"


def test_a_timeout_in_the_middle_of_paying_pays_nobody_twice(hits, boss, mturk, monkeypatch):
    monkeypatch.setattr(requester, "CONFIG", requester.CONFIG.merge(Config(read_timeout=1)))
    mturk.mishaps.update(ApproveAssignment=[None, "time out"], SendBonus=["time out"])

    jobs = [order(boss, hits, "approve", whom="owed"), order(boss, hits, "bonus", **BONUS)]

    assert [job.state for job in jobs] == ["done", "done"] and mturk.calls["SendBonus"] >= 3
    assert mturk.received == each("0.80") and spent(hits).amount == Decimal("1.60")


@pytest.mark.parametrize("mishap", ["cut off", "lost"])
def test_a_bonus_that_got_no_answer_is_paid_once_when_sent_again_days_later(hits, boss, mturk, mishap):
    mturk.mishaps["SendBonus"] = [mishap] * EVERY_TRY
    order(boss, hits, "bonus", **BONUS)
    assert states(hits, "bonus") == ["unconfirmed", "waiting"]

    mturk.days_passed = 2
    order(boss, hits, "resend")

    assert mturk.received == each("0.30") and states(hits, "bonus") == ["done", "done"]


def test_a_bonus_that_mturk_does_not_list_yet_is_not_taken_for_refused(hits, boss, mturk):
    mturk.mishaps["SendBonus"], mturk.listings_lag = ["cut off"], True
    order(boss, hits, "bonus", **BONUS)
    order(boss, hits, "resend")
    boss.post(url(hits, "ledger"), {"cancel": ""})
    assert states(hits, "bonus") == ["unconfirmed", "done"]

    mturk.listings_lag = False
    ask_mturk(boss, hits)

    assert mturk.received == each("0.30") and states(hits, "bonus") == ["done", "done"]


def test_the_same_bonus_ordered_twice_is_paid_once_and_another_reason_is_another_bonus(hits, boss, mturk):
    order(boss, hits, "bonus", **BONUS)

    again = boss.post(url(hits, "order", "bonus"), BONUS | {"amount": "0.3"}, follow=True)
    assert "Already in the ledger" in notices(again) and mturk.received == each("0.30")

    order(boss, hits, "bonus", **BONUS | {"reason": "For the comments."})
    assert mturk.received == each("0.60")


def test_a_ledger_restored_from_before_a_bonus_does_not_pay_it_again(hits, boss, mturk):
    order(boss, hits, "bonus", **BONUS)
    hits.ledger.filter(kind="bonus").delete()
    mturk.days_passed = 2

    order(boss, hits, "bonus", **BONUS)

    assert mturk.received == each("0.30") and states(hits, "bonus") == ["done", "done"]


def test_approving_what_mturk_has_just_approved_is_no_error(hits, boss, mturk):
    mturk.approve_assignment(next(iter(mturk.assignments)))

    assert order(boss, hits, "approve", whom="owed").state == "done"
    assert mturk.received == each("0.50") and states(hits, "reward") == ["done", "done"]


def test_one_refused_payment_does_not_hold_up_the_next_but_bad_keys_do(hits, boss, mturk):
    mturk.mishaps.update(ApproveAssignment=["refuse"], SendBonus=["bad keys"])

    assert "refused 1 of 2" in order(boss, hits, "approve", whom="owed").error
    order(boss, hits, "bonus", **BONUS)

    assert (states(hits, "reward"), states(hits, "bonus")) == (["refused", "done"], ["refused", "waiting"])
    assert "Told to refuse" in boss.get(url(hits, "ledger")).text


def test_a_cancelled_payment_is_not_sent_and_can_be_ordered_anew(hits, boss, mturk, run_jobs):
    confirm(boss, hits, "approve", whom="owed")
    boss.post(url(hits, "ledger"), {"cancel": ""})
    run_jobs()
    assert not mturk.received

    order(boss, hits, "approve", whom="owed")
    assert mturk.received == each("0.50") and states(hits, "reward") == ["done", "done"]


def test_a_confirmation_pays_only_those_whom_it_showed(hits, boss, mturk, run_jobs):
    shown = boss.post(url(hits, "order", "approve"), {"whom": "owed"})
    accepted = hidden_fields(shown)
    assert "ACAREFUL" in shown.text and "AHASTY" in shown.text
    do_hit(mturk, "ALATER")
    ask_mturk(boss, hits)

    boss.post(url(hits, "order", "approve"), accepted)
    run_jobs()

    assert mturk.received == each("0.50")


def test_a_rejection_needs_a_reason_warns_of_finished_work_and_can_be_taken_back(hits, boss, mturk):
    address, hasty = url(hits, "order", "reject"), only(hits, "AHASTY")
    assert "Give a reason" in notices(boss.post(address, {"chosen": hasty}, follow=True))
    assert "no submission" in notices(boss.post(address, {"whom": "finished", "reason": "No"}, follow=True))
    assert "exclude them instead" in notices(boss.post(address, {"chosen": hasty, "reason": "No"}))

    order(boss, hits, "reject", chosen=hasty, reason="The answers were all the same.")
    rejected = [a for a in mturk.assignments.values() if a["AssignmentStatus"] == "Rejected"]
    assert [(a["WorkerId"], a["RequesterFeedback"]) for a in rejected] == [
        ("AHASTY", "The answers were all the same.")
    ]

    order(boss, hits, "approve", chosen=hasty)
    assert statuses(hits)["AHASTY"] == "approved" and mturk.received == {"AHASTY": Decimal("0.50")}


def test_work_cannot_be_rejected_while_its_approval_is_on_the_way(hits, boss):
    confirm(boss, hits, "approve", whom="owed")

    sent = {"chosen": only(hits, "AHASTY"), "reason": "No"}
    assert "nothing to do" in notices(boss.post(url(hits, "order", "reject"), sent, follow=True))


@pytest.mark.parametrize("amount", ["", "0", "-1", "0.001", "nan", "1e9", "5000"])
def test_a_bonus_of_an_impossible_amount_is_refused(study, boss, amount):
    hits = recruit(study, "mturk")
    chosen = hits.submissions.create(person="AONE", assignment="1", status="approved").pk
    sent = {"chosen": chosen, "amount": amount, "reason": "Thanks"}

    response = boss.post(url(hits, "order", "bonus"), sent, follow=True)

    assert "notice error" in response.text and "fingerprint" not in response.text


def test_the_ledger_downloads_with_text_that_no_spreadsheet_will_run(hits, boss, mturk):
    order(boss, hits, "bonus", chosen=only(hits, "ACAREFUL"), amount="1", reason="=1+1")

    text = boss.get(url(hits, "ledger"), {"format": "csv"}).content.decode("utf-8-sig")

    wanted = ("kind", "state", "person", "amount", "fee", "reason", "by")
    assert [[row[name] for name in wanted] for row in csv.DictReader(text.splitlines())] == [
        ["hit", "done", "", "4.00", "0.80", "", "admin"],
        ["bonus", "done", "ACAREFUL", "1.00", "0.20", "'=1+1", "admin"],
    ]

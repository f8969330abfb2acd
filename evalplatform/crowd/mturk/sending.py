"""Carrying ledger entries out on MTurk, each at most once.

An entry is marked unconfirmed before its call. MTurk is asked whether it has happened before
it is tried, and its token guards the time in which MTurk's listings lag.
"""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from evalplatform.crowd.ledger import complete
from evalplatform.crowd.models import Hit, LedgerEntry, Recruitment, Submission
from evalplatform.crowd.mturk.requester import Declined, NoAnswer, Record, Requester
from evalplatform.errors import Refusal
from evalplatform.jobs.run import JobRun, storable
from evalplatform.studies.models import Study

Kind, State = LedgerEntry.Kind, LedgerEntry.State
# A call that MTurk shows no trace of after this long never arrived.
LISTING_LAG = timedelta(minutes=10)


def send_entries(requester: Requester, entry_ids: list[int], address: str, run: JobRun) -> None:
    refusals = 0
    for done, entry_id in enumerate(entry_ids):
        run.progress(done, len(entry_ids), "Sending to MTurk")
        entry = requester.recruitment.ledger.select_related("submission").get(pk=entry_id)
        if entry.state not in LedgerEntry.OPEN_STATES:
            continue
        try:
            _send(requester, entry, address, run)
        except NoAnswer as error:
            raise Refusal(f"{error} It is safe to try again: nothing will be done twice.") from error
        except Declined as refusal:
            # What stops one HIT, such as a lack of funds, stops the next.
            if entry.kind == Kind.HIT or not refusal.concerns_request:
                raise
            run.log(f"Ledger entry {entry.pk} was refused. The ledger says why.")
            refusals += 1
    if refusals:
        raise Refusal(f"MTurk refused {refusals} of {len(entry_ids)}. The ledger says why.")


def settle_unconfirmed(requester: Requester) -> None:
    """Find out what became of calls that got no answer. Sends nothing."""
    # Also those given up for lost since, in case MTurk was slower than LISTING_LAG to list them.
    tried = requester.recruitment.ledger.exclude(state=State.DONE).exclude(attempted_at=None)
    unconfirmed, long_ago = tried.filter(state=State.UNCONFIRMED), timezone.now() - LISTING_LAG
    for entry in tried.select_related("submission"):
        # One that can no longer be looked up stays unconfirmed, and must not hold up the rest.
        with suppress(Declined):
            if not _confirm(requester, entry):
                unconfirmed.filter(pk=entry.pk, attempted_at__lt=long_ago).update(state=State.WAITING)


def _send(requester: Requester, entry: LedgerEntry, address: str, run: JobRun) -> None:
    # A ledger restored from a backup has forgotten its last tries. An approval cannot be paid twice anyway.
    if (entry.attempted_at or entry.kind == Kind.BONUS) and _confirm(requester, entry):
        return
    if entry.kind == Kind.HIT and (hit := requester.earlier_hits.get(entry.token)):
        _record_hit(entry, hit)
        return
    if entry.kind == Kind.HIT:
        lets_in = Recruitment.objects.filter(ledger=entry, is_open=True, study__state=Study.State.RUNNING)
        if not lets_in.exists():
            raise Refusal(
                "The study is no longer running or this recruitment is closed, "
                "so the remaining HITs were not published."
            )
        # Asked for before the entry is touched, since a failure here leaves no doubt about the HIT.
        run.save_result(hit_type=requester.hit_type)
    row = LedgerEntry.objects.filter(pk=entry.pk)
    with run.chunk():
        # Not if an admin has cancelled it, or another job has taken it, since it was read.
        as_read = row.filter(state=entry.state, attempted_at=entry.attempted_at)
        if not as_read.update(state=State.UNCONFIRMED, attempted_at=timezone.now(), error=""):
            return
    try:
        _call(requester, entry, address)
    except (Declined, NoAnswer) as error:
        row = row.filter(state=State.UNCONFIRMED)
        row.update(error=storable(str(error)))
        if isinstance(error, NoAnswer):
            raise
        if not error.was_retried and entry.state != State.UNCONFIRMED:
            row.update(state=State.REFUSED)
        if not (error.concerns_request and _confirm(requester, entry)):
            raise


def _call(requester: Requester, entry: LedgerEntry, address: str) -> None:
    work = entry.submission
    if work is None:
        _record_hit(entry, requester.create_hit(entry.token, entry.assignments, address))
        return
    if entry.kind == Kind.BONUS:
        bonus = {"WorkerId": work.person, "BonusAmount": f"{entry.amount:.2f}", "Reason": entry.reason}
        requester.call("send_bonus", AssignmentId=work.assignment, UniqueRequestToken=entry.token, **bonus)
    elif entry.kind == Kind.REWARD:
        options: Record = {"RequesterFeedback": entry.reason} if entry.reason else {}
        options["OverrideRejection"] = work.status == Submission.Status.REJECTED
        requester.call("approve_assignment", AssignmentId=work.assignment, **options)
    else:
        requester.call("reject_assignment", AssignmentId=work.assignment, RequesterFeedback=entry.reason)
    complete(entry)


def _confirm(requester: Requester, entry: LedgerEntry) -> bool:
    """Whether MTurk shows that the entry has taken effect. If so, the ledger now does too."""
    work = entry.submission
    if work is None:
        if hit := requester.find_hit(entry.token):
            _record_hit(entry, hit)
        return hit is not None
    if entry.kind == Kind.BONUS:
        happened = requester.has_bonus(work.assignment, entry.amount, entry.reason)
    else:
        wanted = "Approved" if entry.kind == Kind.REWARD else "Rejected"
        happened = requester.status_of(work.assignment) == wanted
    if happened:
        complete(entry)
    return happened


@transaction.atomic
def _record_hit(entry: LedgerEntry, hit: Record) -> None:
    complete(entry)
    Hit.objects.get_or_create(
        entry=entry, defaults={"external_id": hit["HITId"], "expires_at": hit["Expiration"]}
    )

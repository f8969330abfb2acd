"""The record of what was paid, and of what is still to be sent."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evalplatform.accounts.models import User
from evalplatform.crowd.models import LedgerEntry, Recruitment, Submission
from evalplatform.crowd.money import cost_of, fee_on
from evalplatform.errors import Refusal
from evalplatform.studies.places import locked_study

Kind, State = LedgerEntry.Kind, LedgerEntry.State
LEDGER_COLUMNS = [
    *("entry", "time", "kind", "state", "person", "assignment"),
    *("amount", "fee", "currency", "reason", "by"),
]


def new_entry(
    recruitment: Recruitment, kind: LedgerEntry.Kind, subject: object, **fields: Any
) -> LedgerEntry:
    """Unsaved. The same kind and subject always give the same token."""
    token = hashlib.sha256(f"{recruitment.key} {kind} {subject}".encode()).hexdigest()
    return LedgerEntry(recruitment=recruitment, kind=kind, token=token, **fields)


def reward_entry(submission: Submission, feedback: str = "") -> LedgerEntry:
    recruitment, hit = submission.recruitment, submission.hit
    fee = fee_on(recruitment, recruitment.reward, hit.entry.assignments if hit else 1)
    fields = {"submission": submission, "amount": recruitment.reward, "fee": fee, "reason": feedback}
    return new_entry(recruitment, Kind.REWARD, submission.pk, **fields)


@transaction.atomic
def complete(entry: LedgerEntry) -> None:
    """Note that the entry has taken effect."""
    unfinished = LedgerEntry.objects.filter(pk=entry.pk).exclude(state=State.DONE)
    if unfinished.update(state=State.DONE, done_at=timezone.now(), error=""):
        verdicts = {Kind.REWARD: Submission.Status.APPROVED, Kind.REJECTION: Submission.Status.REJECTED}
        if verdict := verdicts.get(Kind(entry.kind)):
            Submission.objects.filter(entries=entry).update(status=verdict)


def record_approval(submission: Submission) -> None:
    """For an approval that the platform reports, whether we, its website or its timer gave it."""
    entry = submission.entries.filter(kind=Kind.REWARD).first()
    if entry is None:
        entry = reward_entry(submission, "Approved on the platform.")
        entry.save()
    complete(entry)
    submission.status = Submission.Status.APPROVED


def open_entries(recruitment: Recruitment) -> QuerySet[LedgerEntry]:
    entries = recruitment.ledger.filter(state__in=LedgerEntry.OPEN_STATES)
    return entries.select_related("submission__recruitment").order_by("pk")


def mark_paid(recruitment: Recruitment, entry_ids: Iterable[int], user: User | None = None) -> None:
    """For payments that an admin has made by hand. Only those that they were shown are marked."""
    if recruitment.channel == Recruitment.Channel.MTURK:
        raise Refusal("MTurk's payments are sent from here, not made by hand.")
    wanted = set(entry_ids)
    with locked_study(recruitment.study_id) as study:
        entries = [entry for entry in open_entries(recruitment) if entry.pk in wanted]
        if not entries:
            raise Refusal("No payment is waiting.")
        for entry in entries:
            complete(entry)
        study.events.create(text=f"Paid {cost_of(recruitment, entries)} for “{recruitment}”.", actor=user)


def cancel_unsent(recruitment: Recruitment, user: User | None = None, kinds: Iterable[str] = Kind) -> int:
    """Drop what certainly has not happened. An unconfirmed entry stays until MTurk has been asked."""
    with locked_study(recruitment.study_id) as study:
        unsent = recruitment.ledger.filter(state__in=[State.WAITING, State.REFUSED], kind__in=list(kinds))
        if count := unsent.update(state=State.CANCELLED):
            study.events.create(text=f"Cancelled {count} unsent entries of “{recruitment}”.", actor=user)
    return count


def approval_list(recruitment: Recruitment) -> list[str]:
    """Participant ids to paste into Prolific. Being excluded from the analysis keeps nobody off it."""
    return list(dict.fromkeys(recruitment.submissions.owed().order_by("pk").values_list("person", flat=True)))


def payment_list(entries: Iterable[LedgerEntry]) -> list[str]:
    """Lines of `id,amount`, one for each person, as Prolific's bulk bonus form takes them."""
    owed: dict[str, Decimal] = defaultdict(Decimal)
    for entry in entries:
        if entry.submission:
            owed[payee(entry.submission)] += entry.amount
    return [f"{person},{amount:.2f}" for person, amount in owed.items()]


def payee(submission: Submission) -> str:
    """The id by which a payment finds its person. Someone from an open link has only their code."""
    recruitment = submission.recruitment
    is_link = recruitment.channel == Recruitment.Channel.LINK
    is_nameless = is_link and recruitment.identity == Recruitment.Identity.ANONYMOUS
    return submission.receipt if is_nameless else submission.person


def ledger_rows(recruitment: Recruitment) -> Iterator[list[str]]:
    """Under LEDGER_COLUMNS, oldest first."""
    for entry in recruitment.ledger.select_related("submission__recruitment", "actor", "hit").order_by("pk"):
        work = entry.submission
        hit_id = entry.hit.external_id if hasattr(entry, "hit") else ""
        yield [
            *(str(entry.pk), (entry.done_at or entry.created_at).isoformat(timespec="seconds")),
            *(entry.kind, entry.state, payee(work) if work else "", work.assignment if work else hit_id),
            *(f"{entry.amount:.2f}", f"{entry.fee:.2f}", recruitment.currency),
            *(entry.reason, entry.actor.username if entry.actor else ""),
        ]

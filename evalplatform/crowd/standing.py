"""Where a recruitment stands: its people, its money, and what needs attention."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from django.utils.functional import cached_property

from evalplatform.crowd.demand import assignments_on_offer, hits_of, tasks_needed
from evalplatform.crowd.models import LedgerEntry, Recruitment, Submission
from evalplatform.crowd.money import Cost, HourlyPay, hourly_pay, pay_warnings, spent
from evalplatform.studies.models import Item, Rating, Study

Channel, Status = Recruitment.Channel, Submission.Status
PROLIFIC_PARAMETERS = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
VIEWS = {
    "": "Everyone",
    "owed": "Finished, not yet approved",
    "doubtful": "Awaiting review without finished work",
    "approved": "Approved",
    "gone": "Returned, timed out or rejected",
}


@dataclass
class Standing:
    recruitment: Recruitment

    @cached_property
    def arrived(self) -> int:
        return self.recruitment.submissions.exclude(visit=None).count()

    @cached_property
    def finished(self) -> int:
        return self.recruitment.submissions.finished().count()

    @cached_property
    def owed(self) -> int:
        return self.recruitment.submissions.owed().count()

    @cached_property
    def spent(self) -> Cost:
        return spent(self.recruitment)

    @cached_property
    def pay(self) -> HourlyPay | None:
        return hourly_pay(self.recruitment)

    @cached_property
    def needed(self) -> int | None:
        return tasks_needed(self.recruitment.study, self.recruitment.task_size)

    @cached_property
    def on_offer(self) -> int:
        return assignments_on_offer(self.recruitment)

    @cached_property
    def live_hits(self) -> int:
        return hits_of(self.recruitment).filter(expires_at__gt=timezone.now()).count()

    @cached_property
    def warnings(self) -> list[str]:
        recruitment = self.recruitment
        found = pay_warnings(recruitment, self.pay)
        is_shut = recruitment.study.state != Study.State.RUNNING or not recruitment.is_open
        if self.on_offer and (is_shut or self.needed == 0):
            found.append("HITs are still on offer, but workers will find nothing to rate. Expire them.")
        if doubtful := submissions_in_view(recruitment, "doubtful").count():
            found.append(
                f"Awaiting review without finished work: {doubtful}. Look at them before they are paid."
            )
        is_mturk = recruitment.channel == Channel.MTURK
        if is_mturk and recruitment.ledger.filter(state__in=LedgerEntry.OPEN_STATES).exists():
            found.append("The ledger holds entries that MTurk has not confirmed.")
        return found


def entry_address(recruitment: Recruitment, origin_and_path: str) -> str:
    """The address as the platform or panel wants it."""
    if recruitment.channel == Channel.PROLIFIC:
        return origin_and_path + PROLIFIC_PARAMETERS
    if recruitment.identity == Recruitment.Identity.PARAMETER:
        return f"{origin_and_path}?{recruitment.id_parameter}="
    return origin_and_path


def submissions_in_view(recruitment: Recruitment, view: str) -> QuerySet[Submission]:
    submissions = recruitment.submissions.all()
    return {
        "owed": submissions.owed(),
        "doubtful": submissions.filter(status=Status.SUBMITTED, visit__finished_at=None),
        "approved": submissions.filter(status=Status.APPROVED),
        "gone": submissions.filter(status__in=[Status.RETURNED, Status.TIMED_OUT, Status.REJECTED]),
    }.get(view, submissions)


def with_work(submissions: QuerySet[Submission]) -> QuerySet[Submission]:
    """Add `rated`, the number of the study's items that each has answered."""
    answered = Q(visit__ratings__state=Rating.State.SUBMITTED, visit__ratings__item__kind=Item.Kind.REGULAR)
    counted = submissions.annotate(rated=Count("visit__ratings", filter=answered))
    return counted.select_related("visit__enrolment__participant").order_by("-pk")

"""What a rater does next: an item to rate, or the reason why there is none."""

from dataclasses import dataclass

from django.utils import timezone

from evalplatform.studies.claiming import claim_items, lease_end
from evalplatform.studies.eligibility import (
    NoWork,
    items_allowed,
    rated_a_rival_study,
    seat_obstacle,
    why_no_item,
)
from evalplatform.studies.models import Enrolment, Item, Rating, Study, Visit
from evalplatform.studies.places import give_up_places, release_expired
from evalplatform.studies.quality import judge_effort
from evalplatform.studies.queries import first_open_item, tally, unanswered_ratings
from evalplatform.studies.training import next_training_item
from evalplatform.studies.visits import locked_visit

Stage = Enrolment.Stage
# An item to rate, a page to get through first, or the end.
Turn = Rating | Stage | NoWork

# As many HITs as an MTurk worker can accept at once.
MOST_OPEN_TASKS = 25

_ENDINGS = {
    Stage.DECLINED: NoWork.DECLINED,
    Stage.SCREENED_OUT: NoWork.SCREENED_OUT,
    Stage.WITHDRAWN: NoWork.WITHDRAWN,
}


@dataclass(frozen=True)
class Progress:
    rated: int
    # None where the rater goes on for as long as they like.
    total: int | None
    # The number of the item to go back to.
    previous: int | None = None


def next_turn(visit: Visit) -> Turn:
    with locked_visit(visit) as current:
        return take_turn(current)


def take_turn(visit: Visit) -> Turn:
    """Like next_turn, for a caller that holds the lock."""
    enrolment, study = visit.enrolment, visit.enrolment.study
    stage = Stage(enrolment.stage)
    if stage in _ENDINGS:
        return _ENDINGS[stage]
    if visit.finished_at and visit.size:
        return NoWork.DONE
    if enrolment.excluded_at:
        return _end(visit, NoWork.AT_LIMIT)
    if study.state == Study.State.CLOSED:
        return _end(visit, NoWork.CLOSED)
    if stage == Stage.RATING:
        return _next_item(visit)
    if rated_a_rival_study(enrolment):
        enrolment.stage, enrolment.reason = (
            Stage.SCREENED_OUT,
            "Took part in a study that rules this one out.",
        )
        enrolment.save(update_fields=["stage", "reason"])
        return NoWork.SCREENED_OUT
    if stage == Stage.TRAINING:
        return next_training_item(enrolment) or take_turn(visit)
    # Nobody should fill in forms only to learn that there is no work.
    return _obstacle(visit) or (stage if first_open_item(enrolment) else why_no_item(enrolment))


def progress_of(visit: Visit, number: int = 0) -> Progress:
    """As seen from the item with this number."""
    rated, held, previous = tally(visit, number)
    expected = _expected_items(visit.enrolment.study)
    return Progress(rated, rated + held if visit.size else expected and max(rated + held, expected), previous)


def _expected_items(study: Study) -> int | None:
    most = study.item_count if study.protocol.assignment.everyone_rates_all else study.most_per_rater
    if most is None:
        return None
    most, quality = min(most, study.item_count), study.protocol.quality
    return most + min(len(quality.attention) + len(quality.gold), -(-most // quality.check_every))


def _next_item(visit: Visit) -> Turn:
    enrolment, study = visit.enrolment, visit.enrolment.study
    if not study.protocol.assignment.repeatable:
        # Their one task follows them into a new visit, as after a returned HIT.
        unanswered = enrolment.ratings.filter(state__in=[Rating.State.HELD, Rating.State.RELEASED])
        unanswered.filter(visit__isnull=False).exclude(visit=visit).update(visit=visit)
    own = unanswered_ratings(enrolment)
    held = [rating for rating in own if rating.state == Rating.State.HELD and rating.visit_id == visit.pk]
    if any(rating.holds_place for rating in held):
        visit.ratings.filter(expires_at__isnull=False).update(expires_at=lease_end(study))
    else:
        claimed = _claim(visit, [rating for rating in own if rating.state == Rating.State.RELEASED])
        if isinstance(claimed, NoWork):
            return _end(visit, claimed)
        held += claimed
        _give_up_oldest_tasks(visit, own)
    if held[0].shown_at is None:
        held[0].shown_at = timezone.now()
        held[0].save(update_fields=["shown_at"])
    return held[0]


def _claim(visit: Visit, released: list[Rating]) -> list[Rating] | NoWork:
    # A task is reserved whole, so that a paid rater does not run out of items halfway.
    wanted = 1
    if visit.size:
        wanted = (
            visit.size
            - visit.ratings.filter(state=Rating.State.SUBMITTED, item__kind=Item.Kind.REGULAR).count()
        )
    if wanted <= 0:
        return NoWork.DONE
    if obstacle := _obstacle(visit):
        return obstacle
    allowed = items_allowed(visit) if wanted > 1 else None
    return claim_items(visit, min(wanted, allowed or wanted), released) or why_no_item(visit.enrolment)


def _give_up_oldest_tasks(visit: Visit, earlier: list[Rating]) -> None:
    """Made-up assignment ids must not let one person hold a whole study. A late answer is still stored."""
    holders = [rating.visit_id for rating in earlier if rating.holds_place and rating.visit_id != visit.pk]
    tasks = list(dict.fromkeys(holders))
    if oldest := tasks[: 1 - MOST_OPEN_TASKS]:
        give_up_places(visit.enrolment.ratings.filter(state=Rating.State.HELD, visit__in=oldest))


def _obstacle(visit: Visit) -> NoWork | None:
    study = visit.enrolment.study
    release_expired(study)
    if items_allowed(visit) == 0:
        return NoWork.AT_LIMIT
    if study.state == Study.State.PAUSED:
        return NoWork.PAUSED
    return seat_obstacle(visit.enrolment)


def _end(visit: Visit, cause: NoWork) -> NoWork:
    """A rater who has worked, and can be given no more, has completed the visit and has earned its pay."""
    may_go_on = cause == NoWork.PAUSED or (cause == NoWork.HELD_BY_OTHERS and not visit.size)
    if may_go_on or not visit.ratings.filter(state=Rating.State.SUBMITTED).exists():
        return cause
    if visit.finished_at is None:
        visit.finished_at = timezone.now()
        visit.save(update_fields=["finished_at"])
        judge_effort(visit)
    return NoWork.DONE

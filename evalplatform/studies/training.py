"""Practice items, then the qualification round. The caller holds the study's lock."""

from django.utils import timezone

from evalplatform.studies.claiming import hand_out
from evalplatform.studies.models import Enrolment, Item, Rating

TRAINING_KINDS = (Item.Kind.PRACTICE, Item.Kind.QUALIFICATION)


def next_training_item(enrolment: Enrolment) -> Rating | None:
    """The next one to answer. After the last, move the rater on or screen them out."""
    own = {rating.item_id: rating for rating in enrolment.ratings.select_related("item")}
    items = enrolment.study.items.filter(kind__in=TRAINING_KINDS)
    for item in sorted(items, key=lambda item: (TRAINING_KINDS.index(item.kind), item.rank)):
        if item.pk not in own:
            return hand_out(enrolment, item, None, holds_place=False, shown_at=timezone.now())
        if own[item.pk].state == Rating.State.HELD:
            return own[item.pk]
    marks = [bool(rating.passed) for rating in own.values() if rating.item.kind == Item.Kind.QUALIFICATION]
    if 100 * sum(marks) >= enrolment.study.pass_percent * len(marks):
        enrolment.stage = Enrolment.Stage.RATING
    else:
        enrolment.stage = Enrolment.Stage.SCREENED_OUT
        enrolment.reason = f"Had {sum(marks)} of {len(marks)} qualification items right."
    enrolment.save(update_fields=["stage", "reason"])
    return None

"""How far a study has come."""

from dataclasses import dataclass

from django.db.models import Count, Q, Sum
from django.db.models.functions import Least
from django.utils import timezone

from evalplatform.studies.models import Item, Rating, Study


@dataclass(frozen=True)
class Coverage:
    items: int
    wanted: int
    # Usable ratings, counting no more for an item than it wants.
    filled: int
    usable: int
    in_progress: int
    raters: int


def coverage_of(study: Study) -> Coverage:
    places = study.items.filter(kind=Item.Kind.REGULAR).aggregate(
        wanted=Sum("target", default=0), taken=Sum(Least("held", "target"), default=0)
    )
    ratings = Rating.objects.filter(enrolment__study=study)
    leases = ratings.filter(expires_at__isnull=False).aggregate(
        all=Count("pk"), live=Count("pk", filter=Q(expires_at__gt=timezone.now()))
    )
    usable = ratings.usable().aggregate(ratings=Count("pk"), raters=Count("enrolment", distinct=True))
    filled = max(0, places["taken"] - leases["all"])
    return Coverage(
        study.item_count, places["wanted"], filled, usable["ratings"], leases["live"], usable["raters"]
    )

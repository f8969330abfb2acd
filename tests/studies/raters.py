"""Raters who work through the studies' own functions, without a browser."""

from datetime import timedelta

from django.db.models import Count, F, Q
from django.utils import timezone

from evalplatform.studies.models import Enrolment, Participant, Rating
from evalplatform.studies.submitting import (
    confirm_instructions,
    give_consent,
    give_demographics,
    submit_rating,
)
from evalplatform.studies.turns import next_turn
from evalplatform.studies.visits import open_visit

PLAIN = """
title: Rate these
instructions: Rate them.
questions:
  - {key: quality, kind: likert, prompt: "How good is it?", points: 4}
"""
PAIRWISE = """
title: Compare these
instructions: Compare them.
questions:
  - {key: better, kind: pairwise, prompt: "Which is better?"}
"""


def enter(study, name, assignment="", size=None):
    participant, _ = Participant.objects.get_or_create(
        project=study.project, channel="link", external_id=name
    )
    return open_visit(study, participant, assignment, size)


def first_turn(visit):
    """Get through the pages before the items."""
    steps = {
        Enrolment.Stage.CONSENT: lambda: give_consent(visit, True),
        Enrolment.Stage.DEMOGRAPHICS: lambda: give_demographics(visit, {"age": "20-29"}),
        Enrolment.Stage.INSTRUCTIONS: lambda: confirm_instructions(visit),
    }
    turn = next_turn(visit)
    while isinstance(turn, Enrolment.Stage):
        turn = steps[turn]()
    return turn


def rate_on(visit, answer=lambda rating: {"quality": 2}, most=10_000):
    """Rate until there is no more, or `most` items, and return the turn that follows."""
    turn = first_turn(visit)
    while isinstance(turn, Rating) and most:
        turn = submit_rating(visit, turn.number, answer(turn))[1]
        most -= 1
    return turn


def let_leases_lapse():
    Rating.objects.exclude(expires_at=None).update(expires_at=timezone.now() - timedelta(seconds=1))


def miscounted_items(study):
    holders = Count("ratings", filter=Q(ratings__holds_place=True))
    return list(study.items.annotate(holders=holders).filter(~Q(held=F("holders")) | Q(held__gt=F("target"))))

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponseRedirect
from django.urls import reverse
from django.utils.functional import cached_property

from evalplatform.studies.models import Enrolment, Rating, Visit
from evalplatform.studies.protocols.schema import Protocol
from evalplatform.studies.turns import Turn
from evalplatform.studies.visits import visit_token


def visit_url(visit: Visit) -> str:
    """Where to send a rater who has just been let in."""
    return reverse("rating:resume", args=[visit_token(visit)])


@dataclass
class Sitting:
    """A visit, with the token by which its pages link to each other."""

    visit: Visit
    token: str

    @property
    def protocol(self) -> Protocol:
        return self.visit.enrolment.study.protocol

    @cached_property
    def home(self) -> str:
        return reverse("rating:resume", args=[self.token])

    def url_of(self, turn: Turn) -> str:
        if isinstance(turn, Rating):
            return f"{self.home}{turn.number}/"
        return f"{self.home}{turn}/" if isinstance(turn, Enrolment.Stage) else self.home

    def go_to(self, turn: Turn) -> HttpResponseRedirect:
        return HttpResponseRedirect(self.url_of(turn), status=303)

    def context(self, **more: Any) -> dict[str, Any]:
        """Templates get no model, so that none of them can show a rater what they must not see."""
        return {"protocol": self.protocol, "home": self.home, **more}

"""The page that ends a visit, and what a recruitment channel adds to it."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from evalplatform.rating.sitting import Sitting
from evalplatform.studies.eligibility import NoWork
from evalplatform.studies.models import Participant, Rating

Panel = tuple[str, dict[str, Any]]
# By channel: a template and its context, such as a completion code. The crowd app adds its own.
EXIT_PANELS: dict[str, Callable[[Sitting, NoWork], Panel | None]] = {}

_WORDING = {
    NoWork.DONE: ("Finished. Thank you!", "There is nothing more for you to rate here."),
    NoWork.FINISHED: (
        "This study is finished",
        "It has all the ratings that it needs from you or anyone else.",
    ),
    NoWork.HELD_BY_OTHERS: (
        "The remaining items are held by others",
        "Some come free again when a rater stops early. Please try later.",
    ),
    NoWork.AT_LIMIT: ("You have already taken part", "This study limits how much one person may rate."),
    NoWork.PAUSED: ("This study is paused", "Please try later. This link will still work."),
    NoWork.CLOSED: ("This study is closed", "It takes no more ratings."),
    NoWork.DECLINED: ("You chose not to take part", "We have kept no answers from you."),
    NoWork.SCREENED_OUT: ("This study is not a match for you", "Thank you for your time."),
    NoWork.WITHDRAWN: ("You have withdrawn", "Your answers will not be used."),
}


def ending_page(request: HttpRequest, sitting: Sitting, cause: NoWork) -> HttpResponse:
    visit = sitting.visit
    visit.refresh_from_db(fields=["finished_at"])
    saved = visit.ratings.filter(state=Rating.State.SUBMITTED)
    heading, explanation = _WORDING[cause]
    exit_panel = EXIT_PANELS.get(visit.enrolment.participant.channel)
    panel, panel_context = (exit_panel(sitting, cause) if exit_panel else None) or ("", {})
    context = sitting.context(
        cause=cause.value,
        heading=heading,
        explanation=explanation,
        saved=0 if cause == NoWork.WITHDRAWN else saved.count(),
        may_retry=cause in {NoWork.HELD_BY_OTHERS, NoWork.PAUSED},
        may_withdraw=cause not in {NoWork.WITHDRAWN, NoWork.DECLINED},
        panel=panel,
    )
    return render(request, "rating/end.html", panel_context | context)


def _back_to_work(sitting: Sitting, cause: NoWork) -> Panel:
    project = sitting.visit.enrolment.study.project
    return "rating/member_exit.html", {"work_url": reverse("rating:work", args=[project.slug])}


EXIT_PANELS[Participant.Channel.MEMBER] = _back_to_work

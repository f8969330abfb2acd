from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from evalplatform.accounts.access import View, project_view
from evalplatform.accounts.models import Project, Role
from evalplatform.errors import Refusal
from evalplatform.studies.models import Study


def study_view(needed: Role = Role.RESEARCHER) -> Callable[[View], View]:
    """Turn the route's `project` slug and `study` id into a Study, for members with the needed role."""

    def decorate(view: View) -> View:
        @wraps(view)
        def found(request: HttpRequest, project: Project, study: int, **kwargs: Any) -> HttpResponseBase:
            return view(request, get_object_or_404(project.studies, pk=study), **kwargs)

        return project_view(needed)(found)

    return decorate


def find_study(project: Project, name_or_number: str) -> Study:
    """For commands."""
    named = list(project.studies.filter(name=name_or_number))
    if not named and name_or_number.isdecimal():
        named = list(project.studies.filter(pk=int(name_or_number)))
    if len(named) != 1:
        cause = "Several studies are" if named else "No study is"
        raise Refusal(f"{cause} named {name_or_number!r}. `evalplatform study list` gives their numbers.")
    return named[0]

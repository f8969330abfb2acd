from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from evalplatform.accounts.access import View, role_in, user_of
from evalplatform.accounts.models import Role
from evalplatform.studies.access import study_view
from evalplatform.studies.models import Study


def recruitment_view(needed: Role = Role.RESEARCHER) -> Callable[[View], View]:
    """Turn the route's project, study and `recruitment` id into a Recruitment."""

    def decorate(view: View) -> View:
        @wraps(view)
        def found(request: HttpRequest, study: Study, recruitment: int, **kwargs: Any) -> HttpResponseBase:
            return view(request, get_object_or_404(study.recruitments, pk=recruitment), **kwargs)

        return study_view(needed)(found)

    return decorate


def may_pay(request: HttpRequest, study: Study) -> bool:
    """Admins alone set pay, and see the ids by which platforms know people."""
    return role_in(user_of(request), study.project) == Role.ADMIN

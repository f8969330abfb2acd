"""What every form of these pages does when it is sent."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from evalplatform.errors import Refusal
from evalplatform.intake.errors import IntakeError
from generation.errors import GenerationError
from generation.specs import PRESETS, Spec

SpecT = TypeVar("SpecT", bound=Spec)


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def submit(act: Callable[[], Any], *sent: forms.Form) -> HttpResponse | None:
    """Act on valid forms and go to what `act` returns. A refusal becomes the first form's error."""
    if sum(not form.is_valid() for form in sent):
        return None
    try:
        return redirect(act())
    except (Refusal, IntakeError, GenerationError) as error:
        sent[0].add_error(None, str(error))
        return None


def preset_of(request: HttpRequest) -> str:
    return next((preset for preset in PRESETS if preset == request.GET.get("preset")), "small")


def spec_or_404(specs: Iterable[SpecT], name: str) -> SpecT:
    for spec in specs:
        if spec.name == name:
            return spec
    raise Http404

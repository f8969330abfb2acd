"""What the researchers' views have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest

from evalplatform.errors import Refusal


def paginate(request: HttpRequest, rows: Any, per_page: int = 50) -> Page:
    return Paginator(rows, per_page).get_page(request.GET.get("page"))


def public_url(path: str, request: HttpRequest | None = None) -> str:
    """The address under which other people reach `path`."""
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL + path
    return request.build_absolute_uri(path) if request else f"http://127.0.0.1:8000{path}"


@contextmanager
def reporting(request: HttpRequest, success: str = "") -> Iterator[None]:
    """Tell the user on the next page how an action went."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        if success:
            messages.success(request, success)

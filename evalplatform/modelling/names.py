"""Checking, finding and making up the names that researchers give to things."""

from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

from django.db.models import Model, QuerySet

from evalplatform.errors import Refusal

Row = TypeVar("Row", bound=Model)


def clean_name(name: str, what: str, limit: int = 200) -> str:
    name = " ".join(name.split())
    if not name or len(name) > limit or not name.isprintable():
        raise Refusal(f"The name of a {what} needs 1 to {limit} printable characters.")
    return name


def find_named(rows: QuerySet[Row], name: str, what: str) -> Row:
    found = rows.filter(name=name).first()
    if found is None:
        names = ", ".join(dict.fromkeys(rows.values_list("name", flat=True)))
        choices = f"Choose from: {names}." if names else "The project has none yet."
        raise Refusal(f"There is no {what} {name!r}. {choices}")
    return found


def still_there(rows: QuerySet[Row], pk: Any, what: str) -> Row:
    """For a job, whose inputs may have been deleted while it waited."""
    found = rows.filter(pk=pk).first()
    if found is None:
        raise Refusal(f"This job's {what} has been deleted.")
    return found


def free_name(wanted: str, is_free: Callable[[str], bool]) -> str:
    """The first of `wanted`, `wanted-2`, `wanted-3`… that is free."""
    candidates = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(filter(is_free, candidates))

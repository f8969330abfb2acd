"""A study's plain records, from the database or from a bundle, and the evidence that they make."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from evalplatform.results.analysis.evidence import Evidence, Split
from evalplatform.results.analysis.ratings_file import CHOICES, group_name
from evalplatform.stats.ratings import Codes, Factor, Question, Ratings, cell_name
from evalplatform.studies.protocols import questions as forms
from evalplatform.studies.protocols.schema import Protocol

# A tag with more values than this is an id, not a way to divide the items.
MOST_TAG_VALUES = 30


class Shown(NamedTuple):
    """One output of an item."""

    item: int
    position: int
    output: int
    system: str
    condition: str
    source: str
    group: str
    tags: Mapping[str, str]


class Rater(NamedTuple):
    name: str
    is_excluded: bool
    demographics: Mapping[str, Any]


class Answered(NamedTuple):
    """Columns with an entry for each rating. `rater` is a key of the study's raters."""

    rating: Sequence[int]
    item: Sequence[int]
    rater: Sequence[Any]
    answers: Sequence[Mapping[str, Any]]


def analysed_questions(protocol: Protocol) -> list[forms.Question]:
    """Free text has no statistics, and on a pair only a choice says anything about a system."""
    return [q for q in protocol.questions if q.level and (q.kind == "pairwise") == protocol.is_pairwise]


def as_statistical(question: forms.Question) -> Question:
    values = _values(question)
    labels = {
        values[value]: f"{value} {label}".strip() if question.kind == "likert" else label
        for value, label in question.choices
    }
    bounds = {"likert": (1.0, float(question.points or 0)), "slider": (0.0, 100.0)}
    return Question(
        key=question.key,
        level=question.level or "nominal",
        title=question.key.replace("_", " ").capitalize(),
        answers=tuple(sorted(labels.items())),
        bounds=bounds.get(question.kind),
        lower_is_better=question.better == "lower",
        pairwise=question.kind == "pairwise",
        is_follow_up=question.show_if is not None,
    )


def _values(question: forms.Question) -> Mapping[Any, float]:
    """The number that stands for each stored answer."""
    if question.kind == "pairwise":
        return CHOICES
    if question.kind == "choice":
        return {option: float(place) for place, option in enumerate(question.options)}
    return {value: float(value) for value in [value for value, _ in question.choices] or forms.SLIDER_RANGE}


def assemble(
    title: str, protocol: Protocol, shown: Iterable[Shown], raters: Mapping[Any, Rater], answered: Answered
) -> Evidence:
    """A row for each rating and each system that its item stands for."""
    shown = sorted(shown, key=attrgetter("item"))
    firsts = [each for each in shown if each.position == 0]
    rows, links = _expand(np.array(answered.item, np.intp), np.array([each.item for each in firsts], np.intp))

    def of_items(labels: Iterable[str]) -> Factor:
        return Factor.of(labels).take(links)

    def of_field(name: str) -> Factor:
        return of_items(map(attrgetter(name), firsts))

    places = {key: place for place, key in enumerate(raters)}
    who = np.array([places[key] for key in answered.rater], np.intp)[rows]

    def of_raters(labels: Iterable[str]) -> Factor:
        return Factor.of(labels).take(who)

    system, condition, opponent = of_field("system"), of_field("condition"), Factor.blank(len(rows))
    if protocol.is_pairwise:
        names = {(each.item, each.position): cell_name(each.system, each.condition) for each in shown}
        system, opponent = (of_items(names.get((each.item, at), "") for each in firsts) for at in (0, 1))
        condition = Factor.blank(len(rows))
    ratings = Ratings(
        rating=np.array(answered.rating, np.intp)[rows],
        rater=of_raters(rater.name for rater in raters.values()),
        unit=of_items(str(each.item) for each in firsts),
        source=of_field("source"),
        group=of_items(group_name(each.group, each.source) for each in firsts),
        system=system,
        condition=condition,
        opponent=opponent,
        values=np.zeros(len(rows)),
    )
    splits = {}
    for name in sorted({name for each in firsts for name in each.tags}):
        factor = of_items(str(each.tags.get(name, "")) for each in firsts)
        if len(factor.labels) <= MOST_TAG_VALUES:
            splits[f"item.{name.replace('=', '_')}"] = Split(name, factor)
    for question in protocol.demographics:
        if labels := {value: label or str(value) for value, label in question.choices}:
            factor = of_raters(labels.get(r.demographics.get(question.key, ""), "") for r in raters.values())
            splits[f"rater.{question.key}"] = Split(question.prompt, factor, True, tuple(labels.values()))
    questions, answers = analysed_questions(protocol), {}
    for question in questions:
        key, values = question.key, _values(question)
        answers[key] = np.array([values.get(each.get(key), np.nan) for each in answered.answers])[rows]
    return Evidence(
        title=title,
        questions=tuple(map(as_statistical, questions)),
        rows=ratings,
        answers=answers,
        splits=splits,
        outputs=of_items(str(each.output) for each in firsts),
        excluded_raters=frozenset(rater.name for rater in raters.values() if rater.is_excluded),
    )


def _expand(rated: Codes, linked: Codes) -> tuple[Codes, Codes]:
    """Every pair of a rating and a link with the same item. `linked` is sorted."""
    starts = np.searchsorted(linked, rated)
    counts = np.searchsorted(linked, rated, side="right") - starts
    rows = np.repeat(np.arange(len(rated)), counts)
    return rows, starts[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]

"""Faults between the parts of a protocol, each with its place."""

from collections.abc import Iterator

from evalplatform.studies.protocols.questions import Question
from evalplatform.studies.protocols.schema import Location, Protocol

Fault = tuple[Location, str]


def find_faults(protocol: Protocol) -> Iterator[Fault]:
    yield from _question_faults("questions", protocol.questions)
    yield from _question_faults("demographics", protocol.demographics)
    yield from _known_item_faults(protocol)
    for index, question in enumerate(protocol.demographics):
        if question.kind == "pairwise":
            yield ("demographics", index, "kind"), "there is no pair to compare here"
    for index, question in enumerate(protocol.questions):
        if protocol.is_pairwise and question.kind not in {"pairwise", "text"}:
            yield (
                ("questions", index, "kind"),
                "a form that compares two texts has pairwise and text questions only",
            )
    rules = protocol.assignment
    if not rules.repeatable and rules.task_size is None:
        yield ("assignment", "repeatable"), "a task that cannot be repeated needs a `task_size`"
    if rules.everyone_rates_all and (rules.distinct_sources or not rules.repeatable):
        yield (
            ("assignment", "everyone_rates_all"),
            "nobody can rate every item with `distinct_sources` on or `repeatable` off",
        )
    if protocol.quality.low_effort_seconds and rules.task_size is None:
        yield ("quality", "low_effort_seconds"), "this rule judges a task, so it needs a `task_size`"


def _question_faults(section: str, questions: list[Question]) -> Iterator[Fault]:
    earlier: dict[str, Question] = {}
    for index, question in enumerate(questions):
        if question.key in earlier:
            yield (section, index, "key"), f"the key {question.key!r} is used twice"
        if condition := question.show_if:
            place = (section, index, "show_if")
            if condition.question not in earlier:
                yield place, f"{condition.question!r} is not the key of an earlier question"
            else:
                yield from _condition_faults(place, earlier[condition.question], condition.answers)
        earlier[question.key] = question


def _condition_faults(place: Location, question: Question, answers: list[str]) -> Iterator[Fault]:
    if faults := list(_answer_faults(place, question, answers)):
        yield from faults
    elif question.kind == "pairwise" and question.accepts(answers, "a") != question.accepts(answers, "b"):
        yield place, "A and B change places between raters, so name both or neither"


def _known_item_faults(protocol: Protocol) -> Iterator[Fault]:
    questions = {question.key: question for question in protocol.questions}
    for kind, index, item in protocol.quality.known_items():
        if bool(item.output_b) != protocol.is_pairwise:
            yield ("quality", kind, index), "`output_b` is needed in a pairwise form, and only there"
        for key, answers in item.expect.items():
            place = ("quality", kind, index, "expect", key)
            if key in questions:
                yield from _answer_faults(place, questions[key], answers)
            else:
                yield place, f"there is no question {key!r}"


def _answer_faults(place: Location, question: Question, answers: list[str]) -> Iterator[Fault]:
    if not answers:
        yield place, "name at least one answer"
    for answer in answers:
        try:
            question.accepts([answer], None)
        except ValueError as error:
            yield place, f"{answer!r} is no answer to {question.key!r}. {error}"

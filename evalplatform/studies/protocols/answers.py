"""Checking a filled-in form."""

from collections.abc import Mapping
from typing import Any

from evalplatform.studies.protocols.questions import Answers, Question


def applies(question: Question, questions: list[Question], answers: Answers) -> bool:
    """Whether the answers so far call for this question."""
    condition = question.show_if
    if condition is None:
        return True
    earlier = next(other for other in questions if other.key == condition.question)
    return earlier.accepts(condition.answers, answers.get(earlier.key))


def read_answers(questions: list[Question], sent: Mapping[str, Any]) -> tuple[Answers, dict[str, str]]:
    """The valid answers and the errors, both by question. An answer that was not called for is dropped."""
    answers: Answers = {}
    errors: dict[str, str] = {}
    for question in questions:
        if not applies(question, questions, answers):
            continue
        text = str(sent.get(question.key, "")).strip()
        if not text:
            if not question.optional:
                errors[question.key] = "Please answer this question."
            continue
        try:
            answers[question.key] = question.read(text)
        except ValueError as error:
            errors[question.key] = str(error)
    return answers, errors


def mirror_answers(questions: list[Question], answers: Answers) -> Answers:
    """Exchange A and B, between a pair as it was shown swapped and as it is stored."""
    pairwise = {question.key for question in questions if question.kind == "pairwise"}
    other: dict[Any, str] = {"a": "b", "b": "a"}
    return {key: other.get(value, value) if key in pairwise else value for key, value in answers.items()}


def meets(questions: list[Question], expected: Mapping[str, list[str]], answers: Answers) -> bool:
    asked = [question for question in questions if question.key in expected]
    return all(question.accepts(expected[question.key], answers.get(question.key)) for question in asked)

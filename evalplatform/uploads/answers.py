"""An answer as a file has it, read against its question."""

from evalplatform.intake import values
from evalplatform.intake.errors import IntakeError, quote
from evalplatform.studies.protocols.answers import applies
from evalplatform.studies.protocols.questions import SLIDER_RANGE, Answer, Answers, Question

_SIDES = {"left": "a", "right": "b", "first": "a", "second": "b", "equal": "tie", "same": "tie"}


def read_answer(question: Question, text: str, decimal_comma: bool = False) -> Answer | None:
    """None where the question was not answered."""
    if not text:
        return None
    try:
        return question.read(text)
    except ValueError as error:
        if question.kind == "text":
            raise IntakeError(str(error)) from error
    if values.is_missing(text):
        return None
    if question.kind == "yes_no":
        return int(values.parse_yes_no(text))
    if question.kind == "slider":
        number = values.parse_number(text, decimal_comma=decimal_comma)
        if number not in SLIDER_RANGE:
            raise IntakeError(f"{quote(text)} is not on the scale: whole numbers from 0 to 100")
        return int(number)
    if question.kind == "pairwise":
        text = _SIDES.get(text.casefold(), text)
    return values.parse_choice(text, dict(question.choices))


def fits(question: Question, text: str) -> bool:
    try:
        return read_answer(question, text) is not None
    except IntakeError:
        return False


def check_conditions(questions: list[Question], answers: Answers) -> None:
    """A follow-up may be answered alone, but not beside an answer that rules it out."""
    for question in questions:
        condition = question.show_if
        ruled_on = condition and question.key in answers and condition.question in answers
        if condition and ruled_on and not applies(question, questions, answers):
            raise IntakeError(
                f"{question.key} is answered, but is only asked when {condition.question} "
                f"is {' or '.join(condition.answers)}"
            )

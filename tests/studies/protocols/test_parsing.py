import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform.studies.pages.protocols import STARTER
from evalplatform.studies.protocols.answers import read_answers
from evalplatform.studies.protocols.parsing import ProtocolError, built_in_protocols, parse_protocol

HEAD = "title: T\ninstructions: I\nquestions:\n"
YES_NO = "  - {key: a, kind: yes_no, prompt: P}\n"


def built_in(name):
    return parse_protocol(built_in_protocols()[name])


@pytest.mark.parametrize(
    ("name", "paper"),
    [
        ("complexity", "august-2022-definitions"),
        ("fluency-relevance", "august-2022-definitions"),
        ("factuality", "august-2022-definitions"),
        ("simplification", "cripwell-2023-simplification"),
    ],
)
def test_built_in_questions_and_labels_are_the_papers_own(shared, name, paper):
    text, protocol = (shared / "papers" / f"{paper}.txt").read_text(), built_in(name)
    quoted = [question.prompt for question in protocol.questions]
    for question in protocol.questions + protocol.demographics:
        quoted += question.labels + question.options
    assert [words for words in quoted if words not in text] == []


def test_yes_no_and_leading_zeros_stay_text():
    protocol = parse_protocol(HEAD + "  - {key: a, kind: choice, prompt: No, options: [Yes, No, 007, null]}")
    assert (protocol.questions[0].prompt, protocol.questions[0].options) == (
        "No",
        ["Yes", "No", "007", "null"],
    )


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "empty"),
        ("title: T\ninstructions: [unclosed\nquestions: x", 3, "Not YAML"),
        ("title: T\ntitle: U", 2, "given twice"),
        ("title: &a T\ninstructions: *a", 2, "in quotes"),
        ("title: T\ninstructions: \x00", 2, "control character"),
        ('title: T\ninstructions: "\\0"', 2, "no character"),
        ("title: " + "[" * 5000, 1, "nested too deeply"),
        ("format: 2\n" + HEAD + YES_NO, 1, "`format`"),
        (HEAD + YES_NO + "colour: red", 5, "`colour`: there is no such setting"),
        (HEAD + YES_NO + "  - key: b\n    kind: stars\n    prompt: P", 6, "`kind`"),
        (HEAD + "  - {key: a, kind: likert, prompt: P}", 4, "needs `points`"),
        (HEAD + "  - {key: a, kind: likert, prompt: P, points: 5, labels: [x, y, z]}", 4, "`labels`"),
        (HEAD + "  - {key: system, kind: yes_no, prompt: P}", 4, "column of the export"),
        (HEAD + YES_NO * 2, 5, "used twice"),
        (
            HEAD + YES_NO + "  - {key: b, kind: text, prompt: P, show_if: {question: a, answers: [2]}}",
            5,
            "'2'",
        ),
        (HEAD + "  - {key: b, kind: text, prompt: P, show_if: {question: b, answers: [x]}}", 4, "earlier"),
        (HEAD + YES_NO + "quality:\n  gold:\n    - output: O\n      expect: {z: [1]}", 8, "no question 'z'"),
        (HEAD + YES_NO + "assignment:\n  repeatable: false", 6, "`task_size`"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_fault_is_named_with_its_line(text, line, words):
    with pytest.raises(ProtocolError) as caught:
        parse_protocol(text)
    assert caught.value.problems[0].line == line
    assert words in caught.value.problems[0].message


@given(st.integers(0, 1200), st.integers(0, 30), st.text(":-[]{}?,\n \"'#|!&ab1", max_size=6))
def test_a_damaged_protocol_is_read_or_refused_with_a_line(start, length, typed):
    text = STARTER.read_text()
    text = text[:start] + typed + text[start + length :]
    try:
        assert parse_protocol(text).questions
    except ProtocolError as error:
        assert all(1 <= problem.line <= text.count("\n") + 1 for problem in error.problems)


@pytest.mark.parametrize(
    ("sent", "answers", "wrong"),
    [
        ({"incorrect": "1", "extent": "3"}, {"incorrect": 1, "extent": 3}, []),
        ({"incorrect": "0", "extent": "3"}, {"incorrect": 0}, []),
        ({"incorrect": "1"}, {"incorrect": 1}, ["extent"]),
        ({"incorrect": "1", "extent": "5"}, {"incorrect": 1}, ["extent"]),
        ({"extent": "2", "other": "1"}, {}, ["incorrect"]),
    ],
)
def test_the_extent_of_errors_is_asked_only_after_yes(sent, answers, wrong):
    read, errors = read_answers(built_in("factuality").questions, sent)
    assert (read, list(errors)) == (answers, wrong)


@pytest.mark.parametrize("typed", ["101", "-1", "5.5", "nan", "²", "1e1", ""])
def test_a_slider_takes_whole_numbers_to_100_only(typed):
    questions = parse_protocol(HEAD + "  - {key: a, kind: slider, prompt: P}").questions
    assert list(read_answers(questions, {"a": typed})[1]) == ["a"]
    assert read_answers(questions, {"a": "0"}) == ({"a": 0}, {})

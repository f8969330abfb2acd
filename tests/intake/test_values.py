import pytest

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.values import (
    is_missing,
    parse_choice,
    parse_id,
    parse_number,
    parse_yes_no,
)

SCALE = {1: "Not at all", 2: "", 3: "", 4: "Very"}


@pytest.mark.parametrize(
    ("text", "number"),
    {
        "2.5": 2.5,
        "2,5": 2.5,
        "0,125": 0.125,
        "1.125": 1.125,
        "−3": -3,
        "1e2": 100,
        "４": 4,
        "1,234.5": 1234.5,
        "1.234,5": 1234.5,
        "1\xa0234,5": 1234.5,
        "1,234,567": 1234567,
    }.items(),
)
def test_numbers_are_read_as_people_write_them(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "1_0", "about 2", "#DIV/0!", "1,2,3"])
def test_what_is_not_a_finite_number_is_refused(text):
    with pytest.raises(IntakeError, match="is not a number"):
        parse_number(text)


def test_a_mark_before_three_digits_is_not_guessed():
    assert parse_number("1,234", decimal_comma=True) == 1.234
    with pytest.raises(IntakeError, match=r"ambiguous: write 1234 or 1\.234"):
        parse_number("1,234")
    with pytest.raises(IntakeError, match="ambiguous in a file with decimal commas"):
        parse_number("1.234", decimal_comma=True)


def test_yes_and_no_have_many_spellings():
    assert all(parse_yes_no(text) is True for text in ["yes", "Yes", "TRUE", "1", "1.0", " y "])
    assert all(parse_yes_no(text) is False for text in ["no", "NO", "False", "0", "0,0"])
    with pytest.raises(IntakeError, match='"2" is not yes or no'):
        parse_yes_no("2")


@pytest.mark.parametrize("text", ["4", "4.0", "4,0", "very", "4 - Very", "4 (Very)", "Very (4)", "4: VERY"])
def test_a_scale_point_may_be_its_number_its_label_or_both(text):
    assert parse_choice(text, SCALE) == 4


@pytest.mark.parametrize("text", ["5", "0", "2.5", "Somewhat", "1 - Very", ""])
def test_an_answer_off_the_scale_is_an_error(text):
    with pytest.raises(IntakeError, match=r"not on the scale: 1 \(Not at all\), 2, 3, 4 \(Very\)"):
        parse_choice(text, SCALE)


def test_ids_keep_their_zeros():
    assert [parse_id(text) for text in ["001", "12.0", "1.10", "v1.0"]] == ["001", "12", "1.10", "v1.0"]


def test_missing_answers_are_told_from_zero():
    assert [is_missing(text) for text in ["", "NA", "nan", "0", "no"]] == [True, True, True, False, False]

from datetime import UTC, datetime

import pytest

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.times import parse_time, puts_day_first


@pytest.mark.parametrize(
    "text",
    [
        "2021-04-30 16:09:54",
        "2021-04-30T18:09:54+02:00",
        "Fri Apr 30 09:09:54 PDT 2021",
        "30/04/2021 16:09:54",
        "4/30/21 4:09:54 PM",
        "4/30/2021 10:09:54 America/Denver",
        "30.04.2021 16:09:54",
        "2021/04/30 16:09:54",
        "30 Apr 2021 16:09:54",
        "April 30, 2021, 16:09:54",
        "44316.6735416667",
        "1619798994",
        "1619798994000",
    ],
)
def test_times_come_back_in_utc(text):
    assert parse_time(text) == datetime(2021, 4, 30, 16, 9, 54, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/02/2024", "31/02/2024", "7", "", "soon", "2024-01-19 Mars/Base"])
def test_what_is_no_time_or_could_be_two_is_refused(text):
    with pytest.raises(IntakeError, match="is not a time"):
        parse_time(text)


def test_the_other_dates_of_a_column_settle_an_ambiguous_one():
    columns = [["13/01/2024"], ["1/13/2024"], ["03/04/2024"], ["13/01/2024", "1/13/2024"]]
    assert [puts_day_first(["01/02/2024", *others]) for others in columns] == [True, False, None, None]
    assert [parse_time("01/02/2024", day_first=order).month for order in (True, False)] == [2, 1]

"""Points in time, as platforms write them and spreadsheets save them again."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from evalplatform.intake.errors import IntakeError, quote

_MTURK = re.compile(r"\w{3} (\w{3} \d+ [\d:]+) (PST|PDT|UTC|GMT) (\d{4})")
_ZONE_HOURS = {"PST": -8, "PDT": -7, "UTC": 0, "GMT": 0}
_ZONE_NAME = re.compile(r"(.+) ([A-Za-z_]+/[\w/+-]+|UTC)")
_DAY_AND_MONTH = re.compile(r"([0-9]{1,2})[/-]([0-9]{1,2})[/-]")
_DATE_AND_CLOCK = re.compile(r"(.+?)(?:,? ([0-9]{1,2}:.+))?")
_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_CLOCKS = ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
# A spreadsheet counts days from 1899, and a script seconds or milliseconds from 1970.
_DAY_COUNT = re.compile(r"[3-6][0-9]{4}([.,][0-9]+)?")
_SECOND_COUNT = re.compile(r"[12][0-9]{9}([0-9]{3}|\.[0-9]+)?")


def parse_time(text: str, *, day_first: bool | None = None) -> datetime:
    """In UTC, which a time without a zone counts as. 01/02/2024 is refused unless `day_first` settles it."""
    try:
        moment, zone = _read(text, day_first)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError, KeyError, OSError) as error:
        raise IntakeError(f"{quote(text)} is not a time like 2024-01-19 05:11:09") from error


def puts_day_first(cells: Iterable[str]) -> bool | None:
    """Whether these dates read 19/01/2024 or 01/19/2024. None if they do not show it, or disagree."""
    pairs = [(int(found[1]), int(found[2])) for found in map(_DAY_AND_MONTH.match, cells) if found]
    shown = {first > 12 for first, second in pairs if max(first, second) > 12}
    return shown.pop() if len(shown) == 1 else None


def _read(text: str, day_first: bool | None) -> tuple[datetime, tzinfo]:
    zone: tzinfo = UTC
    if mturk := _MTURK.fullmatch(text):
        zone = timezone(timedelta(hours=_ZONE_HOURS[mturk[2]]))
        return datetime.strptime(f"{mturk[1]} {mturk[3]}", "%b %d %H:%M:%S %Y"), zone
    if named := _ZONE_NAME.fullmatch(text):
        text, zone = named[1], ZoneInfo(named[2])
    if _DAY_COUNT.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 24 * 3600)
        return datetime(1899, 12, 30) + timedelta(seconds=seconds), zone
    if _SECOND_COUNT.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC), zone
    with suppress(ValueError):
        return datetime.fromisoformat(text), zone
    return _read_written(text, day_first), zone


def _read_written(text: str, day_first: bool | None) -> datetime:
    parts = _DATE_AND_CLOCK.fullmatch(text)
    if parts is None:
        raise ValueError(text)
    date, formats = parts[1], list(_DATES)
    if numbers := _DAY_AND_MONTH.match(date):
        if (own_order := puts_day_first([date])) is not None:
            day_first = own_order
        elif day_first is None and int(numbers[1]) != int(numbers[2]):
            raise ValueError(text)
        date = date.replace("-", "/")
        formats = [f"{'%d/%m' if day_first else '%m/%d'}/{year}" for year in ("%Y", "%y")]
    return datetime.combine(_first_fit(date, formats), _first_fit(parts[2] or "0:00", _CLOCKS).time())


def _first_fit(text: str, formats: Iterable[str]) -> datetime:
    for format in formats:
        with suppress(ValueError):
            return datetime.strptime(text, format)
    raise ValueError(text)

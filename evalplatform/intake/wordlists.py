"""Reads a word list: plain text, a table with a column of words, or JSON word families."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.lines import read_lines
from evalplatform.intake.tables import read_table
from evalplatform.intake.text_columns import find_column

MAX_WORDS = 100_000
_WORD_COLUMNS = ("word", "words", "lemma", "headword")
_WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*\.?")
# "TRUE" is a spreadsheet's mark in the Up-Goer Five list; "subwords" is a key in JSON families.
_NOT_WORDS = {"TRUE", "FALSE", "subwords"}


def read_wordlist(path: Path | str) -> list[str]:
    """The distinct words, sorted, in the case that the file gives them."""
    path = Path(path)
    entries = (entry.strip().strip('"').replace("\u2019", "'") for entry in _entries(path))
    words = {entry for entry in entries if _WORD.fullmatch(entry)} - _NOT_WORDS
    if not words:
        raise IntakeError(f"{path.name} holds no words. Put one word on each line.")
    if len(words) > MAX_WORDS:
        raise IntakeError(f"{path.name} holds more than the limit of {MAX_WORDS:,} words.")
    return sorted(words)


def _entries(path: Path) -> Iterator[str]:
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        yield from _word_column(path)
        return
    lines = [line for line in read_lines(path) if line.strip() and not line.startswith("#")]
    if suffix == ".json":
        try:
            yield from _strings_in(json.loads("\n".join(lines)))
        except (ValueError, RecursionError) as error:
            raise IntakeError(f"{path.name} is not valid JSON: {error}.") from error
    elif suffix in {".csv", ".tsv"} and any(map(_names_a_word_column, lines[:10])):
        yield from _word_column(path)
    else:
        for line in lines:
            yield from re.split(r"[|,;\s]+", line)


def _names_a_word_column(line: str) -> bool:
    return find_column(re.split(r"[,;|\t]", line.replace('"', "")), _WORD_COLUMNS) is not None


def _word_column(path: Path) -> Iterator[str]:
    table = read_table(path)
    column = find_column(table.columns, _WORD_COLUMNS)
    if column is None:
        raise IntakeError(f'{path.name} needs a column "word". It has: {", ".join(table.columns)}.')
    return (row.values[column] for row in table)


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings_in(item)
    elif isinstance(value, dict):
        named = find_column(value, _WORD_COLUMNS)
        # {"word": "absorb", "pos": "v"} is a record; {"absorb": ["absorbs"]} is a family.
        if named and (isinstance(value[named], str) or len(value) == 1):
            yield from _strings_in(value[named])
        else:
            yield from value
            yield from _strings_in(list(value.values()))

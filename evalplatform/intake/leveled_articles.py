"""Articles written at several reading levels, such as OneStopEnglish. Level 0 is the hardest.

Three layouts are read: a table for each article with a column for each level; one table with the
columns article, level and text; and a text file for each version, such as Amazon-ele.txt.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from evalplatform.intake.errors import IntakeError, quote
from evalplatform.intake.lines import read_lines
from evalplatform.intake.tables import Table, read_table

_NAMED_LEVELS = {"advanced": 0, "adv": 0, "intermediate": 1, "int": 1, "elementary": 2, "ele": 2}
_NUMBERED_LEVEL = re.compile(r"(?:level[ _-]?)?([0-4])(?:\.0)?")
_VERSION_FILE = re.compile(r"(.+)[-_.](\w+?)\.txt", re.IGNORECASE)
_BLANK_LINE = re.compile(r"\n\s*\n")
_LEVELS_ARE = "0 (hardest) to 4, or advanced, intermediate and elementary"


class Version(NamedTuple):
    article: str
    level: int
    paragraphs: tuple[str, ...]


def read_leveled_articles(files: Iterable[tuple[str, Path]]) -> dict[str, dict[int, tuple[str, ...]]]:
    """Each article's paragraphs by level, from (name, path) pairs. An article may have only one level."""
    articles: dict[str, dict[int, tuple[str, ...]]] = {}
    spellings: dict[str, str] = {}
    for name, path in files:
        for written, level, paragraphs in _versions(name, path):
            folded = " ".join(unicodedata.normalize("NFKC", written).casefold().split())
            article = spellings.setdefault(folded, written)
            if paragraphs and articles.setdefault(article, {}).setdefault(level, paragraphs) != paragraphs:
                raise IntakeError(f"{quote(article)} has two different texts at level {level}", file=name)
    return articles


def _versions(name: str, path: Path) -> Iterator[Version]:
    filename = PurePosixPath(name).name
    if filename.lower().endswith(".txt"):
        named = _VERSION_FILE.fullmatch(filename)
        if not named or (level := _level(named[2])) is None:
            raise IntakeError(
                f"a text file's name must end in its level, as in Amazon-2.txt: {_LEVELS_ARE}", file=name
            )
        if named[1].lower() in _NAMED_LEVELS:
            cause = (
                "this holds loose sentence pairs, not an article. "
                "Of OneStopEnglish, import the folder Texts-Together-OneCSVperFile"
            )
            raise IntakeError(cause, file=name)
        lines = read_lines(path)
        # Some of OneStopEnglish's files begin with their level as a heading.
        heading = bool(lines) and _level(lines[0]) == level
        yield Version(named[1], level, _paragraphs("\n".join(lines[heading:])))
        return
    table = read_table(path, name=name)
    if all(map(table.find, ("article", "level", "text"))):
        yield from _one_version_a_row(table)
        return
    levels = {column: level for column in table.columns if (level := _level(column)) is not None}
    if len(set(levels.values())) < 2:
        raise IntakeError(
            "expected the columns complex and simple; or article, level and text; "
            f"or a column for each level: {_LEVELS_ARE}",
            file=name,
        )
    rows = [row.values for row in table]
    for column, level in levels.items():
        # A row is a paragraph, and line breaks within it are only wrapping.
        cells = (" ".join(row[column].split()) for row in rows)
        yield Version(PurePosixPath(filename).stem, level, tuple(filter(None, cells)))


def _one_version_a_row(table: Table) -> Iterator[Version]:
    columns = [table.require(name) for name in ("article", "level", "text")]
    for row in table:
        article, named, text = (row.values[column].strip() for column in columns)
        if not article:
            raise IntakeError("the article has no name", file=table.name, line=row.line)
        if (level := _level(named)) is None:
            raise IntakeError(
                f"the level {quote(named)} is not {_LEVELS_ARE}", file=table.name, line=row.line
            )
        yield Version(article, level, _paragraphs(text))


def _level(text: str) -> int | None:
    text = text.strip().lower()
    numbered = _NUMBERED_LEVEL.fullmatch(text)
    return int(numbered[1]) if numbered else _NAMED_LEVELS.get(text)


def _paragraphs(text: str) -> tuple[str, ...]:
    text = text.strip()
    blocks = _BLANK_LINE.split(text) if _BLANK_LINE.search(text) else text.split("\n")
    return tuple(" ".join(block.split()) for block in blocks if block.strip())

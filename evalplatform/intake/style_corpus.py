"""Reads one side of a style corpus: a table, or one document a line."""

from pathlib import Path
from typing import NamedTuple

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.lines import read_lines
from evalplatform.intake.text_columns import (
    TABLE_SUFFIXES,
    find_column,
    passages_in,
    read_prose_table,
)

_DOCUMENT_COLUMNS = ("document", "document_id", "doc_id", "article", "article_id", "abstract_id", "doi")


class Passage(NamedTuple):
    document: str
    text: str


def read_style_passages(path: Path | str, column: str | None = None) -> list[Passage]:
    """The file's text, each passage with the name of the document that it belongs to.

    A line of a text file is named by its number alone. Line-aligned files of abstracts and
    their lay summaries then share names, which keeps each pair in one split.
    """
    path = Path(path)
    if path.suffix.lower() in TABLE_SUFFIXES:
        column, rows = read_prose_table(path, column)
        # CSAbstruct gives every abstract the id 0, and an id like that tells nothing apart.
        varying = [
            name for row in rows[:1] for name in row if any(other[name] != row[name] for other in rows)
        ]
        named_by = find_column(varying, _DOCUMENT_COLUMNS)
        passages = [
            Passage((named_by and row[named_by].strip()) or f"row {number}", text)
            for number, row in enumerate(rows, start=1)
            for text in passages_in(row[column])
        ]
    else:
        passages = [
            Passage(f"line {number}", line.strip())
            for number, line in enumerate(read_lines(path), start=1)
            if line.strip()
        ]
    if not passages:
        raise IntakeError(f"{path.name} holds no text.")
    return passages

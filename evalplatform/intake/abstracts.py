"""Reads abstracts for support documents: a table, PubTator records, or one abstract a line."""

import re
from pathlib import Path

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.lines import read_lines
from evalplatform.intake.text_columns import (
    TABLE_SUFFIXES,
    find_column,
    passages_in,
    read_prose_table,
)

_PUBTATOR = re.compile(r"(\w+)\|([ta])\|(.*)")


def read_abstracts(path: Path | str, column: str | None = None) -> list[str]:
    """Each abstract as one line, after its title where the file has one."""
    path = Path(path)
    texts = _from_table(path, column) if path.suffix.lower() in TABLE_SUFFIXES else _from_text(path)
    abstracts = [" ".join(text.split()) for text in texts if text.strip()]
    if not abstracts:
        raise IntakeError(f"{path.name} holds no abstracts.")
    return abstracts


def _from_table(path: Path, column: str | None) -> list[str]:
    column, rows = read_prose_table(path, column)
    title = find_column(set(rows[0]) - {column}, ["title"]) if rows else None
    return [
        " ".join([row[title] if title else "", *passages])
        for row in rows
        if (passages := passages_in(row[column]))
    ]


def _from_text(path: Path) -> list[str]:
    lines = [line.strip() for line in read_lines(path) if line.strip()]
    if not any(_PUBTATOR.fullmatch(line) for line in lines[:10]):
        return lines
    records: dict[str, dict[str, str]] = {}
    for found in filter(None, map(_PUBTATOR.fullmatch, lines)):
        records.setdefault(found[1], {})[found[2]] = found[3]
    return [f"{parts.get('t', '')} {parts.get('a', '')}" for parts in records.values()]

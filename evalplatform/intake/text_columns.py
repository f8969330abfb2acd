"""Finds the prose in a table whose columns are named by somebody else."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.tables import read_table

TABLE_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx"}


def find_column(columns: Iterable[str], names: Sequence[str]) -> str | None:
    """The column that has the first of these names, whatever its case."""
    by_name = {column.strip().casefold().replace(" ", "_"): column for column in columns}
    return next((by_name[name] for name in names if name in by_name), None)


def read_prose_table(path: Path, column: str | None) -> tuple[str, list[dict[str, str]]]:
    """The rows, and the name of their text column: the one asked for, or else the wordiest."""
    table = read_table(path)
    columns = list(table.columns)
    rows = [dict(row.values) for row in table]
    if not column:
        return max(columns, key=lambda name: sum(row[name].count(" ") for row in rows)), rows
    found = find_column(columns, [column.strip().casefold().replace(" ", "_")])
    if found is None:
        raise IntakeError(f'{path.name} has no column "{column}". It has: {", ".join(columns)}.')
    return found, rows


def passages_in(cell: str) -> list[str]:
    """The texts in a cell, which may hold a JSON list of sentences."""
    if cell.lstrip().startswith("["):
        try:
            parts = json.loads(cell)
        except (ValueError, RecursionError):
            parts = None
        if isinstance(parts, list) and all(isinstance(part, str) for part in parts):
            return [part for part in parts if part.strip()]
    return [cell] if cell.strip() else []

"""Qualtrics exports: one response a row, below two or three header rows."""

from dataclasses import replace

from evalplatform.intake.notes import Notes
from evalplatform.intake.records import Row, Rows, Table

LAYOUT = "Qualtrics export"
_TRIAL_STATUSES = {"1", "2", "8", "9", "survey preview", "survey test", "spam"}


def is_export(table: Table) -> bool:
    return all(table.find(column) for column in ("ResponseId", "Finished"))


def read_export(table: Table, keep_all: bool) -> Table:
    """Skip the extra header rows and, unless `keep_all`, previews and unfinished responses."""
    response, finished = table.require("ResponseId"), table.require("Finished")
    status = table.find("Status")

    def read(notes: Notes) -> Rows:
        for position, row in enumerate(table.read(notes)):
            if isinstance(row, Row):
                values = row.values
                is_label = values[finished].lower() == "finished"
                if position < 2 and (is_label or "ImportId" in values[response]):
                    continue
                if not keep_all and values[finished].lower() in ("0", "false"):
                    notes.count("Unfinished responses left out", row.line)
                    continue
                if not keep_all and status and values[status].lower() in _TRIAL_STATUSES:
                    notes.count("Previews, tests and spam left out", row.line)
                    continue
            yield row

    return replace(table, layout=LAYOUT, read=read)

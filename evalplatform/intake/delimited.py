"""CSV and its relatives: commas, semicolons, tabs or bars between the cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from evalplatform.intake import limits
from evalplatform.intake.columns import count_known
from evalplatform.intake.encodings import text_lines
from evalplatform.intake.errors import IntakeError
from evalplatform.intake.grids import find_header, table_from_grid, take_sample
from evalplatform.intake.records import Grid, Table

FORMATS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
# A file with one column has no separator, so "47,XYY syndrome" stays whole.
_NO_SEPARATOR = "\ufdd0"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\W*$', re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*\s*$")

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))


def read_delimited(path: Path, name: str, encoding: str) -> Table:
    head = _head(text_lines(path, name, encoding))
    stated = _SEPARATOR_LINE.match(head[0]) if head else None
    fenced = bool(head and _CODE_FENCE.match(head[0]))

    def lines() -> Iterator[str]:
        every = text_lines(path, name, encoding)
        if stated:
            return chain(["\n"], islice(every, 1, None))
        return ("\n" if _CODE_FENCE.match(line) else line for line in every) if fenced else every

    if stated and stated[1] in FORMATS:
        separator = stated[1]
    else:
        separator = _detect_separator(head[fenced:], path.suffix.lower())
    quoted = separator != "\t" or _tabs_are_quoted(lines())
    return table_from_grid(
        path,
        name,
        FORMATS.get(separator, "CSV"),
        lambda: _parse(lines(), name, separator, quoted),
        guarded=True,
    )


def count_records(path: Path) -> int:
    """Line ends outside quotation marks, counted many times faster than the rows can be read."""
    count = quotes = 0
    with path.open("rb") as file:
        while chunk := file.read(limits.MB):
            parts = chunk.split(b'"')
            count += b"".join(parts[quotes % 2 :: 2]).count(b"\n")
            quotes += len(parts) - 1
    return count


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, 5000):
        head.append(line)
        size += len(line)
        if size > limits.CELL_CHARACTERS and len(head) > 1:
            break
    return head


def _parse(lines: Iterable[str], name: str, separator: str, quoted: bool = True) -> Grid:
    reader = csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    while True:
        line = reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                cause = (
                    f"a cell is longer than {limits.CELL_CHARACTERS:,} characters, "
                    "or a quotation mark is never closed"
                )
                raise IntakeError(cause, file=name, line=line) from error
            cause = (
                "a cell opens with a quotation mark but does not end with one; put quotes around "
                'the whole cell and double those inside it ("")'
            )
            yield IntakeError(cause, file=name, line=line)


def _detect_separator(head: list[str], suffix: str) -> str:
    scores = {}
    for separator in FORMATS:
        sample = take_sample(_parse(head, "", separator))
        if not sample:
            continue
        at = find_header(sample)
        header, body = sample[at][1], [cells for _, cells in sample[at + 1 :]]
        fitting = sum(1 < len(cells) <= len(header) for cells in body) / max(len(body), 1)
        known = count_known(header)
        if len(header) > 1:
            preferred = separator == ("\t" if suffix == ".tsv" else ",")
            scores[separator] = (known, round(fitting, 1), -at, len(header), preferred)
    whole = take_sample(_parse(head, "", _NO_SEPARATOR))
    one_known_column = bool(whole) and re.fullmatch(r"[\w ]+", whole[0][1][0]) is not None
    one_known_column = one_known_column and count_known(whole[0][1]) > 0
    if not scores or (one_known_column and max(scores.values())[0] == 0):
        return _NO_SEPARATOR
    return max(scores, key=lambda separator: scores[separator])


def _tabs_are_quoted(lines: Iterable[str]) -> bool:
    """Spreadsheets quote cells in TSV. Scripts mostly do not, and their quotes are then text."""
    widths = set()
    open_quote = False
    for line in lines:
        if line.strip():
            widths.add(line.count("\t"))
        if '"' not in line:
            continue
        for cell in line.rstrip("\n").split("\t"):
            if cell.startswith('"') and not re.fullmatch(r'"(?:[^"]|"")*+"', cell):
                if re.fullmatch(r'"(?:[^"]|"")*+', cell):
                    open_quote = True
                elif not open_quote:
                    return False
    # A quoted line break or tab gives its lines another number of tabs than the rest.
    return not open_quote or len(widths) > 1

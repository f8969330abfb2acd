"""A table as LaTeX, Markdown, CSV or plain text. Whatever users wrote stays text in each."""

import csv
import io
import re
import textwrap
import unicodedata
from collections.abc import Callable

from evalplatform.intake.text import guard_formula
from evalplatform.results.paper.table import Cell, Table

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    '"': "''",
    # After \\ or a rule, these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "(": "{(}",
    "`": "{`}",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "→": r"$\rightarrow$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "α": r"$\alpha$",
    "β": r"$\beta$",
}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}
_MARKDOWN = re.compile(r"([\\`*_\[\]<>|&~$])")
WIDE_COLUMNS = 5


def latex_text(text: str) -> str:
    flat = " ".join(text.split())
    return "".join("-{}" if flat[i : i + 2] == "--" else _latex_character(c) for i, c in enumerate(flat))


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if character.isascii():
        return character if character.isprintable() else "?"
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    # pdfLaTeX stops at a character that it has no glyph for. XeLaTeX and LuaLaTeX do not.
    return f"{{\\ifdefined\\Umathcode {character}\\else[U+{ord(character):04X}]\\fi}}"


def as_latex(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    def shown(cell: Cell) -> str:
        return rf"\textbf{{{latex_text(cell.text)}}}" if cell.strong else latex_text(cell.text)

    def alignment(index: int) -> str:
        longest = max((len(row.cells[index].text) for row in table.rows), default=0)
        return "r" if table.columns[index].kind == "number" else "l" if longest <= 40 else r"p{0.3\linewidth}"

    head, start = [], 1
    if table.groups:
        head.append(
            line([rf"\multicolumn{{{span}}}{{c}}{{{latex_text(name)}}}" for name, span in table.groups])
        )
    for name, span in table.groups:
        head += [rf"\cmidrule(lr){{{start}-{start + span - 1}}}"] if name else []
        start += span
    environment = "table*" if len(table.columns) > WIDE_COLUMNS else "table"
    lines = [
        r"% Needs \usepackage{booktabs}",
        rf"\begin{{{environment}}}",
        r"\centering\small",
        rf"\begin{{tabular}}{{{''.join(map(alignment, range(len(table.columns))))}}}",
        r"\toprule",
        *head,
        line([latex_text(column.title) for column in table.columns]),
        r"\midrule",
        *(line([shown(cell) for cell in row.cells]) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption{{{latex_text(' '.join([table.title + '.', *table.notes]))}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\1", " ".join(text.split()))
    return re.sub(r"^([#+-])", r"\\\1", escaped)


def _flat_titles(table: Table) -> list[str]:
    return [f"{column.group}: {column.title}" if column.group else column.title for column in table.columns]


def as_markdown(table: Table) -> str:
    def shown(cell: Cell) -> str:
        return f"**{markdown_text(cell.text)}**" if cell.strong else markdown_text(cell.text)

    grid = [
        [markdown_text(title) for title in _flat_titles(table)],
        ["---:" if column.kind == "number" else ":---" for column in table.columns],
        *([shown(cell) for cell in row.cells] for row in table.rows),
    ]
    body = "\n".join(f"| {' | '.join(cells)} |" for cells in grid)
    return "\n\n".join([f"**{markdown_text(table.title)}**", body, *map(markdown_text, table.notes)]) + "\n"


def as_csv(table: Table, *, stamp: str = "") -> str:
    """Unrounded, with one number to a cell. It has no caption, so `stamp` gets a column."""
    titles = [
        f"{title} {part}".strip()
        for title, column in zip(_flat_titles(table), table.columns, strict=True)
        for part in column.parts or ("",)
    ]
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow([*map(guard_formula, titles), *["Caution"] * bool(stamp)])
    for row in table.rows:
        entries = [entry for cell in row.cells for entry in cell.exact or (cell.text,)]
        entries += [stamp] * bool(stamp)
        writer.writerow([guard_formula(entry) if isinstance(entry, str) else entry for entry in entries])
    return buffer.getvalue()


def as_text(table: Table) -> str:
    grid = [_flat_titles(table), *([" ".join(cell.text.split()) for cell in row.cells] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    pads: list[Callable[[str, int], str]] = [
        str.rjust if c.kind == "number" else str.ljust for c in table.columns
    ]
    lines = [
        "  ".join(pad(text, width) for pad, text, width in zip(pads, cells, widths, strict=True)).rstrip()
        for cells in grid
    ]
    prose = [
        textwrap.fill(sentence, 100, subsequent_indent="  ") for sentence in table.findings + table.notes
    ]
    return "\n".join([table.title, *(lines if table.rows else []), *prose]) + "\n"

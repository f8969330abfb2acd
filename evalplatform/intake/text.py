"""The one rule by which a cell becomes stored text, and the guard against spreadsheet formulas."""

import re
import unicodedata

from evalplatform.intake.notes import Notes

REPLACED = "Control characters replaced by \ufffd"

# PostgreSQL rejects NUL and lone surrogates, and XML the other control characters.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def clean_text(text: str, notes: Notes | None = None, line: int | None = None) -> str:
    """Trim the ends, use plain spaces and \\n, compose accents and replace control characters."""
    if text.isascii() and text.isprintable():
        return text.strip()
    text, replaced = _CONTROL.subn("\ufffd", text)
    if replaced and notes is not None:
        notes.count(REPLACED, line, replaced)
    # A byte-order mark inside a file is left over from joining files.
    text = text.replace("\ufeff", "").replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text).strip()


def clean_cells(cells: list[str], notes: Notes, line: int, guarded: bool) -> list[str]:
    """`clean_text` for a whole row, which is mostly plain. `guarded` cells lose `guard_formula`'s mark."""
    whole = "".join(cells)
    if whole.isascii() and whole.isprintable():
        cells = list(map(str.strip, cells))
    else:
        cells = [clean_text(cell, notes, line) for cell in cells]
    return list(map(unguard_formula, cells)) if guarded and "'" in whole else cells


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. `unguard_formula` undoes it."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    return text[1:].lstrip() if text.startswith("'") and _FORMULA.match(text) else text

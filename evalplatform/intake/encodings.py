"""Tell a text file's encoding, and read its lines."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from evalplatform.intake import limits
from evalplatform.intake.errors import IntakeError

NAMES = {
    "utf-8": "UTF-8",
    "utf-16-le": "UTF-16",
    "utf-16-be": "UTF-16 (big-endian)",
    "utf-32-le": "UTF-32",
    "utf-32-be": "UTF-32 (big-endian)",
    "cp1252": "Windows-1252",
    "mac-roman": "Mac Roman",
}

_CHUNK = 1024 * 1024
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_NOT_TEXT = {
    b"%PDF-": "a PDF",
    b"\xd0\xcf\x11\xe0": "an old Office file (.xls or .doc), or one with a password",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"PAR1\x15": "a Parquet file",
    b"PK\x03\x04": "a zip archive",
    b"\x1f\x8b\x08": "a gzip archive",
    b"{\\rtf": "a Rich Text file",
    b"SQLite format 3": "a database",
}
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
_ACCENTED = set("àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ")
_RARE_LETTERS = set("ðþýÿšž")
_SIGNS = set("–—…£€°©®™•±µ§×¿¡\xa0")


def detect_encoding(path: Path, name: str, stated: str | None = None) -> str:
    """The codec that reads the whole file. A stated one is checked, not guessed."""
    with path.open("rb") as file:
        head = file.read(4096)
    for magic, what in _NOT_TEXT.items():
        if head.startswith(magic):
            raise IntakeError(f"this is {what}; save it as CSV, xlsx or JSON", file=name)
    marked = next((codec for mark, codec in _MARKS if head.startswith(mark)), None)
    known = _text_codec(stated) if stated and not marked else marked or _unmarked_utf16(head)
    if known is None and len(head) > 20 and head.count(0) > len(head) / 10:
        raise IntakeError("this is not a text file; save it as CSV, xlsx or JSON", file=name)
    bad_line = _first_undecodable_line(path, known or "utf-8")
    if bad_line is None:
        return known or "utf-8"
    if known:
        raise IntakeError(f"this is not valid {NAMES.get(known, known)}", file=name, line=bad_line)
    return _western_codec(path, name, bad_line)


def text_lines(path: Path, name: str, encoding: str) -> Iterator[str]:
    """Lines with their ends turned to \\n, and without a byte-order mark."""
    with path.open(encoding=encoding, errors="replace") as file:
        number = 0
        while line := file.readline(limits.RECORD_CHARACTERS + 1):
            number += 1
            if len(line) > limits.RECORD_CHARACTERS:
                cause = f"a line may have at most {limits.RECORD_CHARACTERS:,} characters"
                raise IntakeError(cause, file=name, line=number)
            yield line.lstrip("\ufeff")


def _text_codec(stated: str) -> str:
    try:
        "a".encode(stated)
        codec = codecs.lookup(stated).name
    except (LookupError, ValueError) as error:
        cause = f'"{stated}" is not an encoding; try utf-8, cp1252 or mac-roman'
        raise IntakeError(cause) from error
    return "utf-16-le" if codec == "utf-16" else codec


def _unmarked_utf16(head: bytes) -> str | None:
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(1, len(head) / 8) and min(even, odd) <= max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _first_undecodable_line(path: Path, codec: str) -> int | None:
    decoder = codecs.getincrementaldecoder(codec)()
    line = 1
    with path.open("rb") as file:
        while True:
            chunk = file.read(_CHUNK)
            try:
                line += _line_ends(decoder.decode(chunk, final=not chunk))
            except UnicodeDecodeError as error:
                return line + _line_ends(error.object[: error.start].decode(codec, "replace"))
            except UnicodeError:
                return line
            if not chunk:
                return None


def _line_ends(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _western_codec(path: Path, name: str, bad_line: int) -> str:
    """Windows-1252 or Mac Roman, by which puts letters and quotation marks where prose has them."""
    scores = {"cp1252": 0.0, "mac-roman": 0.0}
    runs = in_long_runs = high_bytes = utf8_runs = 0
    with path.open("rb") as file:
        while runs < 20_000 and (chunk := file.read(_CHUNK)):
            for run in _HIGH_RUN.finditer(chunk):
                runs += 1
                high_bytes += len(run[0])
                in_long_runs += len(run[0]) if len(run[0]) > 2 else 0
                utf8_runs += _is_utf8(run[0])
                around = (b" " + chunk[max(run.start() - 1, 0) : run.start()])[-1:]
                around += run[0][:4] + (chunk[run.end() : run.end() + 1] or b" ")
                for codec in scores:
                    text = around.decode(codec, "replace")
                    scores[codec] += sum(map(_plausibility, text, text[1:], text[2:]))
    advice = "save it as UTF-8, or state its encoding"
    if utf8_runs > runs / 10:
        cause = f"the file is partly UTF-8, but this line is not; {advice}"
        raise IntakeError(cause, file=name, line=bad_line)
    if in_long_runs > high_bytes / 2:
        cause = f"the text is not UTF-8, UTF-16, Windows-1252 or Mac Roman; {advice}"
        raise IntakeError(cause, file=name, line=bad_line)
    return max(scores, key=lambda codec: scores[codec])


def _is_utf8(run: bytes) -> bool:
    # A Mac Roman quotation mark before an accented letter, as in l’été, is valid UTF-8 by chance.
    by_chance = len(run) == 2 and run[0] >= 0xC7
    return not by_chance and "\ufffd" not in run.decode("utf-8", "replace")


def _plausibility(before: str, character: str, after: str) -> float:
    inside_word = before.isalpha() and after.isalpha()
    if character == "\ufffd":
        return -5
    if character == "’":
        # Mac Roman reads the same byte as í, so "it’s" must beat "itís" and "Martín" "Mart’n".
        if inside_word:
            return 2.5 if after in "stdmlrv" else 1
        return 1.5 if before.isalpha() else 0.5
    if character in "“‘«„":
        return 2.5 if not before.isalnum() and not after.isspace() else -1
    if character in "”»":
        return 2.5 if not after.isalnum() and not before.isspace() else -1
    if character in _ACCENTED:
        if before.isalpha() and not after.isupper():
            return 2 if character in "éèáóñüöäç" else 1.5
        return 1 if after.islower() or character in "àéè" else 0
    if character.lower() in _ACCENTED:
        return -2 if before.islower() else 1 if after.isalpha() or before.isupper() else 0
    if character in _SIGNS:
        return 0.5 if inside_word else 2
    return 0.25 if character in _RARE_LETTERS else -1 if inside_word else 0

"""Document pairs in the CSV layouts of plan_simp (Wiki-auto, Newsela-auto) and Cochrane-auto.

A row is a sentence, a paragraph or a whole document. The columns say which.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalplatform.intake.errors import IntakeError, quote
from evalplatform.intake.tables import read_table
from evalplatform.intake.text import clean_text
from evalplatform.intake.values import parse_id, parse_integer

LABELS = {
    **dict.fromkeys(("copy", "ignore"), "copy"),
    **dict.fromkeys(("rephrase", "merge"), "rephrase"),
    **dict.fromkeys(("split", "ssplit", "dsplit"), "split"),
    **dict.fromkeys(("delete", "none"), "delete"),
}
LEVELS = range(5)
LONGEST_LIST = 200_000

_REQUIRED = ("pair_id", "complex", "simple")
_OPTIONAL = ("title", "label", "labels", "sent_id", "para_id", "doc_len", "c_id", "c_level", "s_level")
_SEPARATOR = re.compile(r"\s*<s>\s*")
# Newsela-auto names a version as article.en-LEVEL, or article.en.LEVEL.
_NEWSELA_VERSION = re.compile(r"(.+\.[a-z]{2})[-.]([0-4])")

Cells = dict[str, str]


@dataclass(frozen=True)
class DocumentRecord:
    """`sentences`, `paragraphs`, `labels` and `aligned` have one entry for each complex sentence."""

    key: str
    title: str
    article: str
    """Shared by all levels of one article, which must stay in one split."""
    source_level: int | None
    level: int | None
    sentences: tuple[str, ...]
    paragraphs: tuple[int, ...]
    labels: tuple[str, ...]
    """Each is copy, rephrase, split or delete. Empty when the file has none."""
    simple: tuple[str, ...]
    aligned: tuple[tuple[str, ...], ...] | None
    """What each sentence became. Only a file of sentences says."""


@dataclass
class _Piece:
    """One row."""

    line: int
    order: int | None
    paragraphs: list[int]
    sentences: list[str]
    labels: list[str]
    simple: list[str]


@dataclass
class _Document:
    heading: dict[str, Any]
    length: int | None
    pieces: list[_Piece] = field(default_factory=list)


def read_aligned_documents(path: Path | str, *, name: str = "") -> list[DocumentRecord]:
    """The documents in the order of their first rows. Any bad row refuses the whole file."""
    table = read_table(Path(path), name=name or None)
    name = name or table.name
    columns = {wanted: table.find(wanted) for wanted in (*_REQUIRED, *_OPTIONAL)}
    if absent := [wanted for wanted in _REQUIRED if not columns[wanted]]:
        raise IntakeError(
            f"aligned documents need the columns {', '.join(_REQUIRED)}; there is no {' or '.join(absent)}",
            file=name,
        )
    documents: dict[str, _Document] = {}
    by_sentence = None
    for row in table:
        cells = {wanted: row.values[column].strip() for wanted, column in columns.items() if column}
        if by_sentence is None:
            by_sentence = "sent_id" in cells and not cells["sent_id"].startswith("[")
        try:
            document = _document(cells, by_sentence)
            piece = (_sentence if by_sentence else _passage)(cells, row.line)
            earlier = documents.setdefault(document.heading["key"], document)
            if earlier.heading != document.heading:
                raise IntakeError(
                    f"pair {quote(cells['pair_id'])} has another title or level on an earlier row"
                )
        except IntakeError as error:
            raise IntakeError(error.cause, file=name, line=row.line) from None
        earlier.pieces.append(piece)
    if not documents:
        raise IntakeError("there are no documents in the file", file=name)
    return [_assemble(document, bool(by_sentence), name) for document in documents.values()]


def _document(cells: Cells, by_sentence: bool) -> _Document:
    if not (key := parse_id(cells["pair_id"])):
        raise IntakeError("pair_id is empty")
    version = _NEWSELA_VERSION.fullmatch(cells.get("c_id", ""))
    source_level = reading_level(cells, "c_level")
    heading = {
        "key": key,
        "title": cells.get("title", ""),
        "article": version[1] if version else cells.get("title") or cells.get("c_id") or key,
        "source_level": int(version[2]) if version and source_level is None else source_level,
        "level": reading_level(cells, "s_level"),
    }
    return _Document(heading, _integer(cells, "doc_len") if by_sentence else None)


def _sentence(cells: Cells, line: int) -> _Piece:
    if not cells["complex"]:
        raise IntakeError("the complex sentence is empty")
    if (order := _integer(cells, "sent_id")) is None:
        raise IntakeError("sent_id is empty")
    label = cells.get("label", cells.get("labels"))
    simple = _list(cells["simple"] or "[]", "simple", str)
    return _Piece(
        line,
        order,
        [_integer(cells, "para_id") or 0],
        [cells["complex"]],
        [] if label is None else [_label(label)],
        [text for text in (clean_text(text).strip() for text in simple) if text],
    )


def _passage(cells: Cells, line: int) -> _Piece:
    """A whole document, or one paragraph."""
    column = "labels" if "labels" in cells else "label"
    if column not in cells:
        raise IntakeError("a file of documents or paragraphs needs a labels column")
    sentences, simple = ([*filter(None, _SEPARATOR.split(cells[side]))] for side in ("complex", "simple"))
    labels = [_label(label) for label in _list(cells[column], column, str)]
    if len(sentences) == 1 < len(labels):
        raise IntakeError(
            "the text does not mark where its sentences end (with <s>). Import the file of "
            "sentences instead, such as cochraneauto_sents_val.csv, which holds the same documents"
        )
    if len(sentences) != len(labels) or not sentences:
        raise IntakeError(f"there are {len(sentences)} complex sentences but {len(labels)} labels")
    if cells.get("para_id", "").startswith("["):
        paragraphs, order = _list(cells["para_id"], "para_id", int), None
        if len(paragraphs) != len(sentences):
            raise IntakeError(f"there are {len(sentences)} complex sentences but {len(paragraphs)} para_ids")
    else:
        order = _integer(cells, "para_id")
        paragraphs = [order or 0] * len(sentences)
    operations = [LABELS[label] for label in labels]
    fewest = len(operations) - operations.count("delete") + operations.count("split")
    if len(simple) < fewest or (len(simple) > fewest and "split" not in operations):
        raise IntakeError(f"the labels call for {fewest} simple sentences, but there are {len(simple)}")
    return _Piece(line, order, paragraphs, sentences, labels, simple)


def _assemble(document: _Document, by_sentence: bool, name: str) -> DocumentRecord:
    pair = f"pair {quote(document.heading['key'])}"
    pieces = sorted(document.pieces, key=lambda piece: piece.order or 0)
    for index, piece in enumerate(pieces):
        if index and (piece.order or 0) == (pieces[index - 1].order or 0):
            raise IntakeError(
                f"this row of {pair} repeats line {pieces[index - 1].line}", file=name, line=piece.line
            )
        if by_sentence and piece.order != index:
            raise IntakeError(f"{pair} has no sentence {index}", file=name, line=piece.line)
    if document.length not in (None, len(pieces)):
        cause = f"{pair} has {len(pieces)} sentences, but its doc_len is {document.length}"
        raise IntakeError(cause, file=name, line=pieces[-1].line)
    if by_sentence:
        _gather_merges(pieces)
    return DocumentRecord(
        **document.heading,
        sentences=tuple(text for piece in pieces for text in piece.sentences),
        paragraphs=tuple(number for piece in pieces for number in piece.paragraphs),
        labels=tuple(LABELS[label] for piece in pieces for label in piece.labels),
        simple=tuple(text for piece in pieces for text in piece.simple),
        aligned=tuple(tuple(piece.simple) for piece in pieces) if by_sentence else None,
    )


def _gather_merges(pieces: list[_Piece]) -> None:
    """Cochrane-auto often puts a merged sentence on a `none` row, which would be a deletion with text."""
    merge = None
    for piece in pieces:
        if piece.labels == ["merge"]:
            merge = piece
        elif piece.labels == ["none"] and merge:
            merge.simple, piece.simple = merge.simple + piece.simple, []
        elif piece.simple:
            merge = None


def _label(text: str) -> str:
    if (label := text.strip().lower()) not in LABELS:
        raise IntakeError(f"the label {quote(text)} is not one of: {', '.join(LABELS)}")
    return label


def _integer(cells: Cells, column: str) -> int | None:
    try:
        return parse_integer(cells[column]) if cells.get(column) else None
    except IntakeError as error:
        raise IntakeError(f"{column}: {error.cause}") from None


def reading_level(cells: Cells, column: str) -> int | None:
    if (level := _integer(cells, column)) is not None and level not in LEVELS:
        raise IntakeError(f"{column} is {level}, but reading levels run from 0 to 4")
    return level


def _list(text: str, column: str, kind: type) -> list[Any]:
    """A list as Python prints it, or as JSON. Nothing in it is run."""
    if len(text) > LONGEST_LIST:
        raise IntakeError(f"{column} may have at most {LONGEST_LIST:,} characters")
    # Python warns of odd escapes in what it parses. catch_warnings is not safe among threads.
    warnings.filterwarnings("ignore", module="<unknown>")
    parsers: tuple[Callable[[str], Any], ...] = (json.loads, ast.literal_eval)
    for parse in parsers:
        try:
            value = parse(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
        if isinstance(value, list) and all(isinstance(item, kind) for item in value):
            return value
    example = "['one', 'two']" if kind is str else "[0, 1]"
    raise IntakeError(f"{column} should be a list such as {example}, but is {quote(text)}")

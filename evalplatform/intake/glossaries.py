"""Reads a Wikipedia glossary: the saved page, or a table of terms and definitions."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree, html

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.lines import read_lines
from evalplatform.intake.tables import read_table
from evalplatform.intake.term_entries import TermEntry
from evalplatform.intake.text_columns import find_column

_PAGE_SUFFIXES = {".html", ".htm", ".xhtml", ".md"}
_NOT_PROSE = (
    "//style | //script | //img | //figure | //annotation | //sup[contains(@class, 'reference')]"
    " | //*[contains(@class, 'hatnote') or contains(@class, 'mw-editsection')"
    " or contains(@class, 'thumb') or contains(@class, 'noprint')]"
)
_FOOTNOTE = re.compile(r"\s*\[\s*(?:[1-9]\d*|note \d+|[a-z ]+ needed|[a-z ]+\?)\s*\]")
_URL = re.compile(r"\(?https?://[^\s)]*[^\s).,;]\)?")
_STRAY_SPACE = re.compile(r" (?=[,.;:?!](?:\s|$)|\)|'s\b)|(?<=\() ")
_FIRST_SENSE = re.compile(r"1\. (.*?)(?: 2\. .*)?")
_NO_DEFINITION = re.compile(r"(?:See|Also(?: called| known as| spelled)?|Main articles?:|\(pl\.\)) ")


def read_glossary(path: Path | str) -> list[TermEntry]:
    """Each term with its first definition. Cross-references and empty entries are left out."""
    path = Path(path)
    pairs = _page_pairs(path) if path.suffix.lower() in _PAGE_SUFFIXES else _table_pairs(path)
    entries = []
    for term, candidates in pairs:
        definitions = (text for text in map(_tidy, candidates) if text)
        definition = next((text for text in definitions if not _NO_DEFINITION.match(text)), "")
        if definition and (term := " ".join(_FOOTNOTE.sub("", term).split())):
            entries.append(TermEntry(term, definition, path.stem))
    if not entries:
        raise IntakeError(
            f"{path.name} holds no definitions. A glossary page needs <dt> terms and <dd> "
            "definitions; a table needs rows under the columns term and definition."
        )
    return entries


def _page_pairs(path: Path) -> list[tuple[str, list[str]]]:
    markup = "\n".join(read_lines(path)).encode()
    try:
        page = html.document_fromstring(markup, parser=html.HTMLParser(encoding="utf-8"))
    except etree.ParserError:
        return []
    for element in page.xpath(_NOT_PROSE):
        element.drop_tree()
    # A term and its definition may sit in different lists, so only document order pairs them.
    marked = page.xpath("//dl[contains(@class, 'glossary')]/*[self::dt or self::dd]")
    pairs: list[tuple[str, list[str]]] = []
    for element in marked or page.iter("dt", "dd"):
        if element.tag == "dt":
            pairs.append((element.text_content(), []))
        elif pairs:
            pairs[-1][1].append(element.text_content())
    return pairs


def _table_pairs(path: Path) -> Iterator[tuple[str, list[str]]]:
    table = read_table(path)
    term = find_column(table.columns, ("term", "source", "word", "concept"))
    definition = find_column(table.columns, ("definition", "reference", "description"))
    if term is None or definition is None:
        raise IntakeError(
            f"{path.name} needs the columns term and definition. It has: {', '.join(table.columns)}."
        )
    for row in table:
        yield row.values[term], [row.values[definition]]


def _tidy(text: str) -> str:
    text = " ".join(_URL.sub("", _FOOTNOTE.sub("", text)).split())
    text = _STRAY_SPACE.sub("", text)
    numbered = _FIRST_SENSE.fullmatch(text)
    return numbered[1] if numbered else text

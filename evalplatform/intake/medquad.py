"""Reads the definitions in MedQuAD's XML, from a folder, a zip archive or one file."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.term_entries import TermEntry
from evalplatform.intake.text import clean_text

MAX_FILE_BYTES = 20 * 2**20
MAX_TOTAL_BYTES = 2**30
_ROOTS = {"Document", "DiseaseFile", "doc"}
_QUESTION = re.compile(r"(?:What is \(are\)|Do you have (?:more )?information(?: about| on)?)(.*)")
# The scraped pages' own headings, which are no part of the definition.
_HEADING = re.compile(r"\A\s*(?:Summary\s*:|Espa[nñ]?ol\b|Key Points\s*-?)\s*")
_NEXT_BULLET = re.compile(r"\s{2,}- ")


def read_medquad(path: Path | str) -> list[TermEntry]:
    """Every answered "information" question that asks what a term is.

    Terms may repeat, and a few of MedQuAD's questions leave theirs blank.
    """
    path = Path(path)
    entries: list[TermEntry] = []
    for name, content in _xml_files(path):
        entries += _read_document(name, content)
    if not entries:
        raise IntakeError(f'{path.name} holds no MedQuAD XML with an answered "What is (are) …?" question.')
    return entries


def _xml_files(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        if path.is_dir():
            for file in sorted(path.rglob("*")):
                name = file.relative_to(path).as_posix()
                if _is_xml(name) and file.is_file():
                    _check_size(name, file.stat().st_size, MAX_FILE_BYTES)
                    yield name, file.read_bytes()
        elif zipfile.is_zipfile(path) or path.suffix.lower() == ".zip":
            yield from _zipped_files(path)
        else:
            _check_size(path.name, path.stat().st_size, MAX_FILE_BYTES)
            yield path.name, path.read_bytes()
    except OSError as error:
        raise IntakeError(f"{path.name} cannot be read: {error.strerror or error}.") from error


def _zipped_files(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _is_xml(member.filename)]
            _check_size(path.name, sum(member.file_size for member in members), MAX_TOTAL_BYTES)
            for member in sorted(members, key=lambda member: PurePosixPath(member.filename)):
                _check_size(member.filename, member.file_size, MAX_FILE_BYTES)
                yield member.filename, archive.read(member)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise IntakeError(f"{path.name} is not a zip archive that can be read: {error}.") from error


def _is_xml(name: str) -> bool:
    # macOS puts a "._" companion beside every file that it archives.
    return name.lower().endswith(".xml") and not PurePosixPath(name).name.startswith(".")


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise IntakeError(f"{name} holds more than the limit of {limit // 2**20} MB of XML.")


def _read_document(name: str, content: bytes) -> Iterator[TermEntry]:
    try:
        root = ElementTree.fromstring(content.lstrip(b" \t\r\n"))
    except (ParseError, LookupError) as error:
        raise IntakeError(f"{name} is not well-formed XML: {error}.") from error
    except DefusedXmlException as error:
        raise IntakeError(f"{name} declares XML entities, which MedQuAD never does.") from error
    if root.tag not in _ROOTS:
        raise IntakeError(f"{name} is not MedQuAD: its root is <{root.tag}>, not <Document>.")
    for pair in (*root.iter("QAPair"), *root.iter("pair")):
        question, answer = _child(pair, "question"), _child(pair, "answer")
        if question is None or answer is None or question.get("qtype") != "information":
            continue
        asked = _QUESTION.match(" ".join("".join(question.itertext()).split()))
        text = _NEXT_BULLET.sub("\n\n", _HEADING.sub("", "".join(answer.itertext()))).strip()
        if asked and text:
            yield TermEntry(clean_text(asked[1].strip(" ?")), clean_text(text), "MedQuAD")


def _child(pair: Element, tag: str) -> Element | None:
    return next((child for child in pair if child.tag.lower() == tag), None)

"""A table of documents and their simpler versions, with nothing to say which sentence became which."""

import hashlib
from dataclasses import dataclass

from evalplatform.intake.aligned_documents import reading_level
from evalplatform.intake.errors import IntakeError
from evalplatform.intake.tables import Table
from evalplatform.intake.values import parse_id


@dataclass(frozen=True)
class UnalignedPair:
    key: str
    title: str
    source_level: int | None
    level: int | None
    complex: str
    simple: str


def read_unaligned_pairs(table: Table) -> list[UnalignedPair]:
    """It needs the columns complex and simple, and takes pair_id, title, c_level and s_level."""
    columns = {name: table.require(name) for name in ("complex", "simple")}
    columns |= {
        name: found for name in ("pair_id", "title", "c_level", "s_level") if (found := table.find(name))
    }
    pairs = []
    for row in table:
        try:
            pairs.append(_pair({name: row.values[column].strip() for name, column in columns.items()}))
        except IntakeError as error:
            raise IntakeError(error.cause, file=table.name, line=row.line) from None
    if not pairs:
        raise IntakeError("there are no documents in the file", file=table.name)
    return pairs


def _pair(cells: dict[str, str]) -> UnalignedPair:
    for name in ("pair_id", "complex", "simple"):
        if name in cells and not cells[name].replace("<s>", "").strip():
            raise IntakeError(f"{name} is empty")
    return UnalignedPair(
        key=parse_id(cells["pair_id"])
        if "pair_id" in cells
        else text_digest(cells["complex"], cells["simple"]),
        title=cells.get("title", ""),
        source_level=reading_level(cells, "c_level"),
        level=reading_level(cells, "s_level"),
        complex=cells["complex"],
        simple=cells["simple"],
    )


def text_digest(*texts: str) -> str:
    """A name for texts that have none, the same in whichever file and row they come."""
    return hashlib.sha256("\n".join(" ".join(text.split()) for text in texts).encode()).hexdigest()[:12]

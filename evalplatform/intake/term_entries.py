"""What the MedQuAD and glossary readers return."""

from typing import NamedTuple


class TermEntry(NamedTuple):
    term: str
    definition: str
    origin: str

"""A protocol: everything that a rater is shown and asked, and the rules for handing out items."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from pydantic import Field

from evalplatform.studies.protocols.questions import Part, Question, Text

FORMAT = 1

Location = tuple[str | int, ...]


class Display(Part):
    unit: Literal["whole", "paragraph"] = "whole"
    layout: Literal["stacked", "side_by_side"] = "stacked"
    source_label: str = "Source"
    output_label: str = "Text"
    show_source: bool = True
    language: str = Field("en", pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$")


class Example(Part):
    heading: Text
    source: str = ""
    output: Text
    note: str = ""


class KnownItem(Part):
    """An item whose right answers are known."""

    source: str = ""
    output: Text
    output_b: str = ""
    expect: dict[str, list[Text]] = Field(min_length=1)
    feedback: str = ""


class Assignment(Part):
    ratings_per_item: int = Field(3, ge=1, le=1000)
    task_size: int | None = Field(None, ge=1, le=200)
    repeatable: bool = True
    distinct_sources: bool = False
    everyone_rates_all: bool = False
    lease_minutes: int = Field(30, ge=1, le=10080)


class Quality(Part):
    practice: list[KnownItem] = []
    qualification: list[KnownItem] = []
    pass_percent: int = Field(80, ge=0, le=100)
    attention: list[KnownItem] = []
    gold: list[KnownItem] = []
    check_every: int = Field(10, ge=1)
    allowed_failures: int = Field(1, ge=0, le=1000)
    low_effort_seconds: int | None = Field(None, ge=1, le=3600)

    def known_items(self) -> Iterator[tuple[str, int, KnownItem]]:
        for kind in ("practice", "qualification", "attention", "gold"):
            for index, item in enumerate(getattr(self, kind)):
                yield kind, index, item


class Protocol(Part):
    format: int = Field(FORMAT, ge=1, le=FORMAT)
    title: Text = Field(max_length=200)
    summary: str = ""
    credit: str = ""
    sources: Literal["terms", "documents", "any"] = "any"
    display: Display = Display()
    consent: str = ""
    demographics: list[Question] = Field([], max_length=50)
    instructions: Text
    reminder: str = ""
    examples: list[Example] = []
    questions: list[Question] = Field(min_length=1, max_length=50)
    assignment: Assignment = Assignment()
    quality: Quality = Quality()

    @cached_property
    def is_pairwise(self) -> bool:
        return any(question.kind == "pairwise" for question in self.questions)

    @cached_property
    def has_checks(self) -> bool:
        return bool(self.quality.attention or self.quality.gold)

    @cached_property
    def has_training(self) -> bool:
        return bool(self.quality.practice or self.quality.qualification)

    def question(self, key: str) -> Question:
        return {question.key: question for question in self.questions}[key]

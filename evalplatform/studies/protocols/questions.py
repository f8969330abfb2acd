"""A question of a form, and the answers that it allows."""

import re
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

Answer = int | str
Answers = dict[str, Answer]
Level = Literal["binary", "nominal", "ordinal", "interval"]
Kind = Literal["likert", "yes_no", "choice", "slider", "text", "pairwise"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

LONGEST_ANSWER = 5000
SLIDER_RANGE = range(101)
# A question's key becomes a column of the export, beside these.
RESERVED_KEYS = frozenset(
    {
        *("rating_id", "item_id", "output_id", "source_id", "rater", "system", "condition", "sample"),
        *("source", "output", "group", "span", "study", "origin", "channel", "excluded", "surplus"),
        *("shown_at", "submitted_at", "seconds", "position", "swapped", "kind", "source_group", "item_kind"),
        *("system_b", "condition_b", "sample_b", "output_id_b", "output_b"),
    }
)
_LEVELS: dict[Kind, Level | None] = {
    "likert": "ordinal",
    "yes_no": "binary",
    "choice": "nominal",
    "slider": "interval",
    "text": None,
    "pairwise": "nominal",
}


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Option(NamedTuple):
    value: Answer
    label: str


class Condition(Part):
    question: str
    answers: list[Text] = Field(min_length=1)


class Question(Part):
    key: str
    kind: Kind
    prompt: Text
    help: str = ""
    points: int | None = Field(None, ge=2, le=11)
    labels: list[str] = []
    options: list[Text] = Field([], max_length=300)
    optional: bool = False
    show_if: Condition | None = None
    better: Literal["higher", "lower", "neither"] = "higher"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.key):
            raise ValueError("a key is up to 40 lower-case letters, digits and _, and starts with a letter")
        if self.key in RESERVED_KEYS:
            raise ValueError(f"the key {self.key!r} is taken by a column of the export")
        if (self.kind == "likert") != (self.points is not None):
            raise ValueError("a likert question needs `points`, and no other kind has them")
        if (self.kind == "choice") != bool(self.options):
            raise ValueError("a choice question needs `options`, and no other kind has them")
        if self.options and len({option.casefold() for option in self.options}) < max(2, len(self.options)):
            raise ValueError("give at least two options, all different")
        allowed = {"likert": {2, self.points or 2}, "slider": {2}, "yes_no": {2}, "pairwise": {3}}
        if self.labels and len(self.labels) not in allowed.get(self.kind, ()):
            raise ValueError(
                "`labels` names both ends or every point of a likert scale, both ends of a slider, "
                "yes and no, or A, the tie and B of a pair"
            )
        return self

    @property
    def level(self) -> Level | None:
        """The level of measurement. Free text has none."""
        return _LEVELS[self.kind]

    @cached_property
    def choices(self) -> list[Option]:
        """The stored values with their labels, in the order shown. Sliders and free text have none."""
        match self.kind:
            case "likert":
                points = self.points or 0
                first, last = (self.labels[0], self.labels[-1]) if self.labels else ("", "")
                labels = self.labels if len(self.labels) == points else [first, *[""] * (points - 2), last]
                return [Option(value, label) for value, label in enumerate(labels, start=1)]
            case "yes_no":
                return list(map(Option, (1, 0), self.labels or ("Yes", "No")))
            case "pairwise":
                return list(map(Option, ("a", "tie", "b"), self.labels or ("A", "No preference", "B")))
        return [Option(option, option) for option in self.options]

    def read(self, text: str) -> Answer:
        """The stored value for what someone wrote: the value itself, or its label."""
        text = text.strip()
        if self.kind == "text":
            return _read_free_text(text)
        if self.kind == "slider":
            if re.fullmatch(r"[0-9]{1,3}", text) and int(text) in SLIDER_RANGE:
                return int(text)
            raise ValueError("Give a whole number from 0 to 100.")
        known: dict[str, Answer] = {"yes": 1, "true": 1, "no": 0, "false": 0} if self.kind == "yes_no" else {}
        known |= {label.casefold(): value for value, label in self.choices if label}
        known |= {str(value).casefold(): value for value, _ in self.choices}
        if text.casefold() not in known:
            names = [label if self.kind == "yes_no" else str(value) for value, label in self.choices]
            raise ValueError(f"Choose one of: {', '.join(names)}.")
        return known[text.casefold()]

    def accepts(self, expected: list[str], answer: Answer | None) -> bool:
        """Whether `answer` is among the expected ones. On a slider, those are ranges such as 0-20."""
        if self.kind != "slider":
            return answer in [self.read(text) for text in expected]
        ranges = [[int(self.read(end)) for end in text.split("-", 1)] for text in expected]
        return isinstance(answer, int) and any(min(ends) <= answer <= max(ends) for ends in ranges)


def _read_free_text(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\0", "\ufffd")
    if len(text) > LONGEST_ANSWER:
        raise ValueError(f"Keep this to {LONGEST_ANSWER:,} characters. It has {len(text):,}.")
    return text

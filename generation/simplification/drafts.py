"""A document while it is being simplified, and the output that it ends as."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from generation.interface import Output, Part
from generation.sentences import split_sentences
from generation.simplification.alignment import align_in_order
from generation.simplification.context import Window, window_at
from generation.simplification.control_tokens import Written
from generation.simplification.labels import DELETE, label_sentence


@dataclass
class Draft:
    paragraphs: Sequence[Sequence[str]]
    level: int
    dynamic: bool
    runs: list[range] = field(default_factory=list)
    """The sentences that the generator reads together, in order."""
    plan: list[str] = field(default_factory=list)
    written: list[tuple[str, ...]] = field(default_factory=list)
    """What each finished sentence became."""
    history: list[str] = field(default_factory=list)
    estimated: bool = False
    """Whether any of the alignment was found by word overlap."""
    notes: dict[str, list[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.sentences = [sentence for paragraph in self.paragraphs for sentence in paragraph]
        self.paragraph_of = [index for index, paragraph in enumerate(self.paragraphs) for _ in paragraph]

    def window(self, index: int, radius: int) -> Window:
        return window_at(self.sentences, index, radius, self.history, min(len(self.written), index))

    def note(self, name: str, *values: Any) -> None:
        noted = self.notes.setdefault(name, [])
        for value in values:
            if value not in noted:
                noted.append(value)

    def record(self, run: range, written: Written) -> None:
        """Take what the generator wrote for the next run."""
        self.plan += written.plan
        if pieces := written.pieces or ((written.text,) if len(run) == 1 else ()):
            aligned = [tuple(split_sentences(piece)) for piece in pieces]
        else:
            aligned = align_in_order(self.sentences[run.start : run.stop], split_sentences(written.text))
            self.estimated = True
        self.written += aligned
        if self.dynamic and self.plan[run.start : run.stop] != [DELETE] * len(run):
            self.history += [sentence for sentences in aligned for sentence in sentences]
        if not written.ended:
            self.note("unfinished_paragraphs", *self.paragraph_of[run.start : run.stop])
        if written.plan_repaired:
            self.note("plan_repaired", [run.start, run.stop])

    def finish(self, plan_source: str, level: int | None) -> Output:
        texts: list[list[str]] = [[] for _ in self.paragraphs]
        alignment = []
        for paragraph, source, output in zip(self.paragraph_of, self.sentences, self.written, strict=True):
            texts[paragraph] += output
            operation = label_sentence(source, output)
            alignment.append(
                {"paragraph": paragraph, "source": source, "output": list(output), "operation": operation}
            )
        details: dict[str, Any] = {
            "alignment": alignment,
            "aligned_by": "overlap" if self.estimated else "generation",
            **self.notes,
        }
        if plan_source:
            details |= {"plan": self.plan, "plan_source": plan_source}
        if level is not None:
            details["level"] = level
        if "unfinished_paragraphs" in details:
            details["reached_length_limit"] = True
        parts = tuple(Part(index, " ".join(sentences)) for index, sentences in enumerate(texts))
        return Output("\n\n".join(part.text for part in parts if part.text), parts=parts, details=details)

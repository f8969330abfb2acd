"""What a training run takes and reports. Importable without torch."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from generation.interface import Source

ExampleT = TypeVar("ExampleT")


@dataclass(frozen=True)
class Pair:
    """A source with one reference, such as a term and its definition."""

    source: Source
    target: str


@dataclass(frozen=True)
class StyleSentence:
    text: str
    journal: bool
    """True for the complex side of the corpus, False for the news side."""


@dataclass(frozen=True)
class TrainingData(Generic[ExampleT]):
    train: Sequence[ExampleT]
    validation: Sequence[ExampleT]
    test: Sequence[ExampleT] = ()
    """Discriminators report their accuracy on these, or on `validation` when there are none."""
    word_lists: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For the SVM: "academic" and "common". A stand-in replaces either when it is absent."""


@dataclass(frozen=True)
class Progress:
    """Sent after every step. Each stage counts its own steps and has its own curve."""

    stage: str
    step: int
    total_steps: int
    train_loss: float | None = None
    validation_loss: float | None = None


ProgressCallback = Callable[[Progress], None]


@dataclass(frozen=True)
class Run:
    """Where a trainer writes, and whom it tells."""

    folder: Path
    checkpoints: Path
    report: ProgressCallback


@dataclass(frozen=True)
class Outcome:
    """What a trainer adds to the manifest."""

    base_model: dict[str, str]
    metrics: dict[str, float]
    curve: list[Progress] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


def sample_at_most(examples: Sequence[ExampleT], limit: int | None, seed: int) -> list[ExampleT]:
    if limit is None or len(examples) <= limit:
        return list(examples)
    return random.Random(seed).sample(list(examples), limit)

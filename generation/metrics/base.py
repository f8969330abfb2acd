"""What every metric takes and gives."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

from generation.errors import GenerationError
from generation.metrics.wordlists import WordList

Level = Literal["corpus", "document"]


@dataclass(frozen=True)
class Texts:
    """A system's outputs, with each one's source and its list of references where known."""

    outputs: Sequence[str]
    sources: Sequence[str] = ()
    references: Sequence[Sequence[str]] = ()

    def __post_init__(self) -> None:
        for name, aligned in (("sources", self.sources), ("reference lists", self.references)):
            if aligned and len(aligned) != len(self.outputs):
                raise GenerationError(f"There are {len(self.outputs)} outputs but {len(aligned)} {name}.")


@dataclass(frozen=True)
class MetricOptions:
    """The defaults are the `small` preset."""

    level: Level = "corpus"
    academic_words: WordList | None = None
    common_words: WordList | None = None
    perplexity_model: str = "distilbert/distilgpt2"
    bertscore_model: str = "distilbert/distilbert-base-uncased"
    bertscore_layer: int = 5
    bartscore_model: str = "facebook/bart-large-cnn"
    length_tokenizer: str = "13a"
    # Called as a model works through its batches. Raise from it to stop.
    between_batches: Callable[[], object] | None = None


PRESETS = {
    "small": MetricOptions(),
    "paper": MetricOptions(
        perplexity_model="openai-community/openai-gpt",
        bertscore_model="FacebookAI/roberta-large",
        bertscore_layer=17,
        length_tokenizer="facebook/bart-base",
    ),
}


@dataclass(frozen=True)
class Result:
    """A value of None means undefined. `per_output` is empty for a value of the corpus alone."""

    value: float | None
    signature: str
    per_output: Sequence[float | None] = ()
    parts: dict[str, "Result"] = field(default_factory=dict)
    note: str = ""

    def as_json(self, per_output: bool = False) -> dict[str, object]:
        parts = {name: part.value for name, part in self.parts.items()}
        note = {"note": self.note} if self.note else {}
        each = {"per_output": list(self.per_output)} if per_output else {}
        return {"value": self.value, "signature": self.signature, **parts, **note, **each}


def sign(metric: str, **settings: object) -> str:
    return "|".join([metric, *(f"{name}:{value}" for name, value in settings.items())])


def mean_of(per_output: Iterable[float | None], signature: str) -> Result:
    """The mean over the outputs that have a value."""
    values = list(per_output)
    defined = [value for value in values if value is not None]
    if not defined:
        return Result(None, signature, values, note="No output is long enough to measure.")
    left_out = len(values) - len(defined)
    note = f"{left_out} of {len(values)} outputs were empty or too short." if left_out else ""
    return Result(fmean(defined), signature, values, note=note)


def with_parts(
    rows: Sequence[dict[str, float] | None], names: Sequence[str], main: str, signature: str
) -> Result:
    """The mean of each named part of each output's scores, headed by the `main` one."""
    parts = {name: mean_of((row[name] if row else None for row in rows), signature) for name in names}
    return replace(parts[main], parts=parts)


def skip_empty(
    outputs: Sequence[str], measure: Callable[[list[str]], Sequence[float | None]]
) -> list[float | None]:
    """Measure the outputs that hold text, in one batch, and give None for the others."""
    measured = iter(measure([text for text in outputs if text.strip()]))
    return [next(measured) if text.strip() else None for text in outputs]


def count_references(texts: Texts) -> str:
    counts = {len(references) for references in texts.references}
    return str(counts.pop()) if len(counts) == 1 else "var"


def f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall > 0 else 0.0

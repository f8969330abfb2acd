"""What the trainers on the style corpus share."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from generation.errors import GenerationError
from generation.training.interface import Progress, Run, StyleSentence, TrainingData, sample_at_most

ValueT = TypeVar("ValueT")

_CHUNK = 64


def require_both_sides(sentences: Sequence[StyleSentence], split: str = "training") -> None:
    for journal, side in ((True, "journal"), (False, "news")):
        if not any(sentence.journal == journal for sentence in sentences):
            raise GenerationError(f"The style corpus has no {side} sentence in its {split} split.")


def sample_both_sides(
    sentences: Sequence[StyleSentence], limit: int | None, seed: int
) -> list[StyleSentence]:
    """All the sentences, or up to half of `limit` from each side."""
    if limit is None or len(sentences) <= limit:
        return list(sentences)
    sides = ([one for one in sentences if one.journal == journal] for journal in (False, True))
    return [one for side in sides for one in sample_at_most(side, max(1, limit // 2), seed)]


def in_chunks(
    sentences: Sequence[StyleSentence], compute: Callable[[list[str]], Sequence[ValueT]], run: Run, stage: str
) -> list[ValueT]:
    """A value for each sentence, computed among sentences of like length, with progress."""
    order = sorted(range(len(sentences)), key=lambda index: len(sentences[index].text))
    values: dict[int, ValueT] = {}
    for start in range(0, len(order), _CHUNK):
        chunk = order[start : start + _CHUNK]
        values.update(zip(chunk, compute([sentences[index].text for index in chunk]), strict=True))
        run.report(Progress(stage, len(values), len(order)))
    return [values[index] for index in range(len(order))]


def held_out_accuracy(
    score: Callable[[list[str]], Sequence[float]],
    data: TrainingData[StyleSentence],
    limit: int | None,
    seed: int,
    run: Run,
) -> dict[str, float]:
    """`score` is positive for journal."""
    sentences = sample_both_sides(data.test or data.validation, limit, seed)
    scores = in_chunks(sentences, score, run, "testing")
    correct = sum((value > 0) == one.journal for value, one in zip(scores, sentences, strict=True))
    return {"accuracy": correct / len(sentences), "held_out_sentences": len(sentences)}

"""What a model tells the trainer: how to build it, what to learn from, and its loss."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from torch import Tensor

from generation.tokens import pad_rows
from generation.training.config import TrainingConfig
from generation.training.interface import ExampleT

IGNORED = -100
# Batches are sorted by length within groups of this many, which saves most of the padding.
_BATCHES_SORTED_TOGETHER = 16


@dataclass(frozen=True)
class Task(Generic[ExampleT]):
    make_model: Callable[[], Any]
    loss: Callable[[Any, Sequence[ExampleT]], Tensor]
    """The mean loss of some examples."""
    train: Sequence[ExampleT]
    validation: Sequence[ExampleT]
    length: Callable[[ExampleT], int] = lambda example: 1
    weight: Callable[[ExampleT], int] = lambda example: 1
    """An example's share of that mean: its target tokens, where the loss is by token."""


class TokenPair(NamedTuple):
    input: Sequence[int]
    target: Sequence[int]


def target_length(pair: TokenPair) -> int:
    return len(pair.target)


def seq2seq_loss(model: Any, pairs: Sequence[TokenPair]) -> Tensor:
    ids, mask = pad_rows([pair.input for pair in pairs], model.device, value=model.config.pad_token_id)
    labels, _ = pad_rows([pair.target for pair in pairs], model.device, value=IGNORED)
    loss: Tensor = model(input_ids=ids, attention_mask=mask, labels=labels, use_cache=False).loss
    return loss


def causal_loss(model: Any, rows: Sequence[Sequence[int]]) -> Tensor:
    ids, mask = pad_rows(rows, model.device)
    labels = ids.masked_fill(mask == 0, IGNORED)
    loss: Tensor = model(input_ids=ids, attention_mask=mask, labels=labels, use_cache=False).loss
    return loss


def plan_batches(task: Task[Any], config: TrainingConfig) -> list[list[int]]:
    """The examples of every step, fixed by the seed, so that a resumed run sees the same ones."""
    shuffler = random.Random(config.seed)
    size, group_size = config.batch_size, config.batch_size * _BATCHES_SORTED_TOGETHER
    plan: list[list[int]] = []
    for _ in range(config.epochs):
        order = shuffler.sample(range(len(task.train)), len(task.train))
        for start in range(0, len(order), group_size):
            group = sorted(order[start : start + group_size], key=lambda i: task.length(task.train[i]))
            batches = [group[first : first + size] for first in range(0, len(group), size)]
            plan += shuffler.sample(batches, len(batches))
        if config.max_steps and len(plan) >= config.max_steps:
            break
    return plan[: config.max_steps]

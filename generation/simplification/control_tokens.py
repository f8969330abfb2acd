"""How levels, operations and text become token ids, and how a written plan is read back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from generation.loading import LoadedModel
from generation.simplification.documents import LEVELS
from generation.simplification.labels import COPY, OPERATIONS
from generation.simplification.systems import System

LEVEL_TOKENS = tuple(f"<RL_{level}>" for level in LEVELS)
OPERATION_TOKENS = tuple(f"<{operation.upper()}>" for operation in OPERATIONS)
CONTROL_TOKENS = (*LEVEL_TOKENS, *OPERATION_TOKENS)
PREFIX_TOKENS = PLAN, SIMPLIFICATION = ("[PLAN]", "[SIMPLIFICATION]")


def tokens_for(system: System) -> tuple[str, ...]:
    marks_plan = system.plan == "prefix" and system.unit != "sentence"
    return (*CONTROL_TOKENS, *PREFIX_TOKENS) if marks_plan else CONTROL_TOKENS


def add_control_tokens(model: Any, loaded: LoadedModel, tokens: Sequence[str]) -> None:
    """Give `model` a row for each token, which the tokenizer already has.

    A new row starts as the token's own word, so that even a short run can tell them apart.
    """
    known = model.get_input_embeddings().num_embeddings
    if len(loaded.tokenizer) <= known:
        return
    table = model.resize_token_embeddings(len(loaded.tokenizer), mean_resizing=False).weight
    for token in tokens:
        if (row := loaded.tokenizer.convert_tokens_to_ids(token)) >= known:
            word = token.strip("<>[]").removeprefix("RL_").lower()
            with torch.no_grad():
                table[row] = table[loaded.encode(f" {word}", special_tokens=False)].mean(dim=0)


@dataclass(frozen=True)
class Written:
    """What a generator wrote for some sentences."""

    text: str
    plan: tuple[str, ...] = ()
    pieces: tuple[str, ...] = ()
    """Each sentence's own output, where the model kept them apart."""
    plan_repaired: bool = False
    """Whether the model wrote more or fewer operations than there are sentences."""
    ended: bool = True


class Codec:
    """Control tokens are placed by id, so a document that spells one out cannot steer the model."""

    def __init__(self, loaded: LoadedModel) -> None:
        self.loaded = loaded
        self.ids: dict[str, int] = loaded.tokenizer.get_added_vocab()
        self.opening, self.closing = loaded.encode("")
        self.operations = {
            self.ids[token]: operation
            for token, operation in zip(OPERATION_TOKENS, OPERATIONS, strict=True)
            if token in self.ids
        }
        self._unwritten = {
            self.ids[token] for token in (*CONTROL_TOKENS, *PREFIX_TOKENS) if token in self.ids
        }

    def generator_input(self, sentences: Sequence[str], level: int | None, plan: Sequence[str]) -> list[int]:
        return [self.opening, *self._plan(plan), *self._level(level), *self._text(sentences), self.closing]

    def planner_input(self, sentence: str, level: int | None) -> list[int]:
        text = self.loaded.encode(sentence if level is None else f" {sentence}", special_tokens=False)
        return [self.opening, *self._level(level), *text, self.closing]

    def target(self, system: System, simple: Sequence[Sequence[str]], plan: Sequence[str]) -> list[int]:
        """`simple` holds what each sentence became."""
        body = self._text([text for texts in simple for text in texts])
        if system.plan == "separator":
            pairs = zip(self._plan(plan), simple, strict=True)
            body = [token for operation, texts in pairs for token in (operation, *self._text(texts))]
        elif system.plan == "prefix" and system.unit == "sentence":
            body = [*self._plan(plan), *body]
        elif system.plan == "prefix":
            body = [self.ids[PLAN], *self._plan(plan), self.ids[SIMPLIFICATION], *body]
        return [self.opening, *body, self.closing]

    def read(self, system: System, tokens: Sequence[int], sentences: int) -> Written:
        """An operation that a multi-task model left out counts as copy."""
        if not system.writes_plan:
            return Written(self._decode(tokens))
        marks = [index for index, token in enumerate(tokens) if token in self.operations]
        plan = (*(self.operations[tokens[index]] for index in marks), *[COPY] * sentences)[:sentences]
        if system.plan == "prefix" or len(marks) != sentences:
            return Written(self._decode(tokens), plan, plan_repaired=len(marks) != sentences)
        spans = zip([0, *marks[1:]], [*marks[1:], len(tokens)], strict=True)
        pieces = tuple(self._decode(tokens[start:end]) for start, end in spans)
        return Written(" ".join(filter(None, pieces)), plan, pieces)

    def _plan(self, plan: Sequence[str]) -> list[int]:
        return [self.ids[OPERATION_TOKENS[OPERATIONS.index(operation)]] for operation in plan]

    def _level(self, level: int | None) -> list[int]:
        return [] if level is None else [self.ids[LEVEL_TOKENS[level]]]

    def _text(self, sentences: Sequence[str]) -> list[int]:
        text = "".join(f" {sentence}" for sentence in sentences)
        return self.loaded.encode(text, special_tokens=False) if text else []

    def _decode(self, tokens: Sequence[int]) -> str:
        text = self.loaded.tokenizer.decode(
            [token for token in tokens if token not in self._unwritten],
            skip_special_tokens=True,
            clean_up_tokenization_spaces=False,
        )
        return " ".join(text.replace("\0", "").split())

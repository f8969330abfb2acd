"""Steppers for any other model, through its own `forward`."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from generation.decoding.bart import BartStepper
from generation.decoding.led import LedStepper
from generation.decoding.stepper import Stepper, decoder_prefix
from generation.tokens import pad_rows


def stepper_for(model: Any, inputs: Sequence[Sequence[int]], int8: bool = False) -> Stepper:
    if model.config.model_type == "bart":
        return BartStepper(model, inputs, int8=int8)
    if model.config.model_type == "led":
        return LedStepper(model, inputs)
    return (Seq2SeqStepper if model.config.is_encoder_decoder else CausalStepper)(model, inputs)


class CausalStepper(Stepper):
    """Reads each prompt once, however many candidates continue it."""

    def __init__(self, model: Any, inputs: Sequence[Sequence[int]]) -> None:
        self.model = model
        self.accepted = inspect.signature(model.forward).parameters
        self.ids, self.mask = pad_rows(inputs, model.device, left=True)
        self.cache: Any = None

    def start(self) -> Tensor:
        return self._forward()

    def advance(self, parents: Tensor, tokens: Tensor) -> Tensor:
        self.ids = torch.cat([self.ids[parents], tokens[:, None]], dim=1)
        self.mask = torch.cat([self.mask[parents], torch.ones_like(tokens)[:, None]], dim=1)
        if self.cache is not None:
            self.cache.reorder_cache(parents)
        return self._forward()

    def _forward(self) -> Tensor:
        # A model without a cache, such as GPT-1, reads everything again.
        unread = slice(None) if self.cache is None else slice(-1, None)
        optional = {
            "position_ids": (self.mask.cumsum(1) - 1).clamp(min=0)[:, unread],
            "cache": self.cache,
            "use_cache": True,
            "logits_to_keep": 1,
        }
        result = self.model(
            input_ids=self.ids[:, unread],
            attention_mask=self.mask,
            **{name: value for name, value in optional.items() if name in self.accepted},
        )
        self.cache = getattr(result, "cache", None)
        logits: Tensor = result.logits[:, -1].float()
        return logits


class Seq2SeqStepper(Stepper):
    """Encodes each input once. The candidates of a lone input share its keys and values."""

    def __init__(self, model: Any, inputs: Sequence[Sequence[int]]) -> None:
        self.model = model
        self.prefix = decoder_prefix(model)
        ids, self.mask = pad_rows(inputs, model.device, value=model.config.pad_token_id)
        self.states = model.get_encoder()(input_ids=ids, attention_mask=self.mask).last_hidden_state
        self.input_of_row = torch.arange(len(inputs), device=model.device)
        self.cache: Any = None

    def start(self) -> Tensor:
        return self._forward(torch.tensor([self.prefix] * len(self.mask), device=self.model.device))

    def advance(self, parents: Tensor, tokens: Tensor) -> Tensor:
        self.cache.self_attention_cache.reorder_cache(parents)
        before, self.input_of_row = self.input_of_row, self.input_of_row[parents]
        if not torch.equal(before, self.input_of_row):
            lone = bool(self.input_of_row[0] == self.input_of_row[-1])

            def follow(rows: Tensor) -> Tensor:
                return rows[parents[:1]].expand(len(parents), *rows.shape[1:]) if lone else rows[parents]

            self.states, self.mask = follow(self.states), follow(self.mask)
            for layer in self.cache.cross_attention_cache.layers:
                layer.keys, layer.values = follow(layer.keys), follow(layer.values)
        return self._forward(tokens[:, None])

    def _forward(self, tokens: Tensor) -> Tensor:
        result = self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.states),
            attention_mask=self.mask,
            decoder_input_ids=tokens,
            cache=self.cache,
            use_cache=True,
        )
        self.cache = result.cache
        logits: Tensor = result.logits[:, -1].float()
        return logits

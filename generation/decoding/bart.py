"""BART's decoder, one token at a time, over cross-attention keys and values held once an input."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention

from generation.decoding.stepper import Stepper, decoder_prefix
from generation.tokens import pad_rows

Cache = list[Tensor]
"""For each layer, self-attention keys and values: rows x 2 x heads x positions x head size."""


class BartStepper(Stepper):
    def __init__(
        self, model: Any, inputs: Sequence[Sequence[int]], prefix: Sequence[int] | None = None
    ) -> None:
        self.model = model
        self.decoder = model.model.decoder
        self.heads: int = model.config.decoder_attention_heads
        self.prefix = tuple(decoder_prefix(model) if prefix is None else prefix)
        self.memories = self._encode(inputs)
        self.input_of_row = torch.arange(len(inputs), device=model.device)
        self.cache: Cache = []
        self.hidden = torch.empty(0)
        self._count_rows()

    def start(self) -> Tensor:
        self.feed_prefix()
        return self.logits(self.hidden)

    def advance(self, parents: Tensor, tokens: Tensor) -> Tensor:
        self.select(parents)
        self.feed(tokens)
        return self.logits(self.hidden)

    def feed_prefix(self, length: int | None = None) -> None:
        for token in self.prefix[:length]:
            self.feed(torch.full_like(self.input_of_row, token))

    def feed(self, tokens: Tensor) -> None:
        self.hidden, self.cache = self.run(self.embed(tokens), self.cache)

    def select(self, parents: Tensor) -> None:
        self.cache = [layer[parents] for layer in self.cache]
        self.input_of_row = self.input_of_row[parents]
        self._count_rows()

    def embed(self, tokens: Tensor) -> Tensor:
        embedded: Tensor = self.decoder.embed_tokens(tokens)
        return embedded

    def embed_expected(self, probabilities: Tensor) -> Tensor:
        table = self.decoder.embed_tokens
        expected: Tensor = probabilities @ table.weight * table.embed_scale
        return expected

    def logits(self, hidden: Tensor) -> Tensor:
        return linear(hidden, self.model.lm_head.weight, self.model.final_logits_bias[0]).float()

    def logits_of(self, tokens: Tensor) -> Tensor:
        """The current logits of a few tokens in each row, without projecting onto all the others."""
        weight, bias = self.model.lm_head.weight, self.model.final_logits_bias[0]
        if tokens.shape[1] * 100 > len(weight):
            return self.logits(self.hidden).gather(1, tokens)
        logits: Tensor = torch.einsum("rkd,rd->rk", weight[tokens], self.hidden) + bias[tokens]
        return logits.float()

    def run(self, embedded: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """One position for each row: its last hidden state and the longer cache. Changes nothing."""
        positions = self.decoder.embed_positions
        position = cache[0].shape[3] if cache else 0
        hidden = self.decoder.layernorm_embedding(embedded + positions.weight[position + positions.offset])
        extended = []
        for index, layer in enumerate(self.decoder.layers):
            own = self._keys_and_values(layer.self_attn, hidden[:, None])
            extended.append(torch.cat([cache[index], own], dim=3) if cache else own)
            hidden = layer.self_attn_layer_norm(hidden + self._attend_to_self(layer, hidden, extended[-1]))
            hidden = layer.encoder_attn_layer_norm(hidden + self._attend_to_input(layer, hidden, index))
            hidden = layer.final_layer_norm(hidden + layer.fc2(layer.activation_fn(layer.fc1(hidden))))
        return hidden, extended

    def _encode(self, inputs: Sequence[Sequence[int]]) -> list[Cache]:
        distinct = list(dict.fromkeys(map(tuple, inputs)))
        ids, mask = pad_rows(distinct, self.model.device, value=self.model.config.pad_token_id)
        states = self.model.model.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        layers = [self._keys_and_values(layer.encoder_attn, states) for layer in self.decoder.layers]
        memories = {
            tokens: [layer[row : row + 1, :, :, : len(tokens)] for layer in layers]
            for row, tokens in enumerate(distinct)
        }
        return [memories[tuple(tokens)] for tokens in inputs]

    def _count_rows(self) -> None:
        self._rows_of_input = torch.bincount(self.input_of_row, minlength=len(self.memories)).tolist()

    def _keys_and_values(self, attention: Any, states: Tensor) -> Tensor:
        projected = (attention.k_proj(states), attention.v_proj(states))
        return torch.stack([part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in projected], dim=1)

    def _attend_to_self(self, layer: Any, hidden: Tensor, cache: Tensor) -> Any:
        queries = layer.self_attn.q_proj(hidden).view(len(hidden), self.heads, 1, -1)
        mixed = scaled_dot_product_attention(queries, cache[:, 0], cache[:, 1])
        return layer.self_attn.out_proj(mixed.flatten(1))

    def _attend_to_input(self, layer: Any, hidden: Tensor, index: int) -> Any:
        # An input's rows stand in for the positions of one query sequence, so nothing is copied.
        queries = layer.encoder_attn.q_proj(hidden).view(1, len(hidden), self.heads, -1).transpose(1, 2)
        mixed = [
            scaled_dot_product_attention(rows, memory[index][:, 0], memory[index][:, 1])
            for rows, memory in zip(queries.split(self._rows_of_input, dim=2), self.memories, strict=True)
            if rows.shape[2]
        ]
        return layer.encoder_attn.out_proj(torch.cat(mixed, dim=2)[0].transpose(0, 1).flatten(1))

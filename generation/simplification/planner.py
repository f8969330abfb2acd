"""The contextual planner: a bidirectional encoder that attends to Z and picks an operation."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel

from generation.simplification.context import Window
from generation.simplification.context_attention import ContextAware, ContextBlock
from generation.simplification.embedding import Embedder
from generation.simplification.labels import OPERATIONS
from generation.tokens import pad_rows

BACKBONES = ("roberta", "xlm-roberta", "bert")


class Planner(ContextAware):
    """Attribute names are those of the released checkpoint, whichever encoder is inside."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config
        # The stock class allows cross-attention only in a causal decoder.
        plain = deepcopy(config)
        plain.add_cross_attention = plain.is_decoder = False
        self.roberta = AutoModel.from_config(plain, add_pooling_layer=False, dtype=torch.float32)
        width = config.hidden_size
        for layer in self.roberta.encoder.layer:
            projections = {name: nn.Linear(width, width) for name in ("query", "key", "value")}
            output = {
                "dense": nn.Linear(width, width),
                "LayerNorm": nn.LayerNorm(width, config.layer_norm_eps),
            }
            layer.crossattention = nn.ModuleDict(
                {"self": nn.ModuleDict(projections), "output": nn.ModuleDict(output)}
            )
        self.classifier = nn.ModuleDict(
            {"dense": nn.Linear(width, width), "out_proj": nn.Linear(width, len(OPERATIONS))}
        )
        self.dropout = nn.Dropout(config.hidden_dropout_prob)
        self.add_context_embeddings(width, config.context_table_rows)

    def context_blocks(self) -> list[ContextBlock]:
        return [
            ContextBlock(
                follows=layer.attention.output.LayerNorm,
                **layer.crossattention["self"],
                out=layer.crossattention.output.dense,
                norm=layer.crossattention.output.LayerNorm,
                heads=self.config.num_attention_heads,
                attention_dropout=self.config.attention_probs_dropout_prob,
                output_dropout=self.config.hidden_dropout_prob,
            )
            for layer in self.roberta.encoder.layer
        ]

    def forward(self, rows: Sequence[Sequence[int]], windows: Sequence[Window], embedder: Embedder) -> Tensor:
        """Each sentence's logits for the four operations."""
        ids, mask = pad_rows(rows, self.roberta.device, value=self.config.pad_token_id)
        with self.attending(self.remember(windows, embedder)):
            first = self.roberta(input_ids=ids, attention_mask=mask).last_hidden_state[:, 0]
        hidden = self.classifier["dense"](self.dropout(first)).tanh()
        logits: Tensor = self.classifier["out_proj"](self.dropout(hidden))
        return logits.float()


def planner_from_encoder(encoder: Any, context: dict[str, Any], *, neutral: bool) -> Planner:
    positions = encoder.embeddings.position_embeddings.weight
    encoder.config.update(context | {"context_table_rows": len(positions)})
    planner = Planner(encoder.config)
    planner.roberta.load_state_dict(encoder.state_dict(), strict=False)
    planner.start_context(positions, neutral=neutral)
    return planner

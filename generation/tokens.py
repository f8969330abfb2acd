"""Rows of token ids: cutting and padding."""

from collections.abc import Sequence

import torch
from torch import Tensor


def cut_right(tokens: list[int], limit: int) -> list[int]:
    """At most `limit` tokens, of which the last is still the closing one."""
    return tokens if len(tokens) <= limit else [*tokens[: limit - 1], tokens[-1]]


def pad_rows(
    rows: Sequence[Sequence[int]], device: torch.device, *, value: int = 0, left: bool = False
) -> tuple[Tensor, Tensor]:
    """The rows as one matrix, and the mask of their real positions."""
    width = max(map(len, rows))
    ids = torch.full((len(rows), width), value, dtype=torch.long)
    mask = torch.zeros_like(ids)
    for index, row in enumerate(rows):
        span = slice(width - len(row), width) if left else slice(len(row))
        ids[index, span] = torch.tensor(row, dtype=torch.long)
        mask[index, span] = 1
    return ids.to(device), mask.to(device)

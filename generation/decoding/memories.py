"""Attention over keys and values that all the rows of an input share."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

Cache = list[Tensor]
"""For each layer, keys and values: rows x 2 x heads x positions x head size."""

# Up to this length, a call for each input costs more than the padding of one call for all.
_SHORT_INPUT = 128


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
    """For few queries and keys, where a CPU's fused kernel is the slower."""
    if queries.is_cuda:
        return scaled_dot_product_attention(queries, keys, values, mask)
    scores = queries @ keys.transpose(2, 3) * queries.shape[3] ** -0.5
    if mask is not None:
        scores = torch.where(mask, scores, -torch.inf)
    return scores.softmax(dim=3) @ values


class Memories(list[Cache]):
    """Each input's keys and values. Short ones also lie side by side, padded, in the same storage."""

    def __init__(self, memories: Sequence[Cache]) -> None:
        super().__init__(memories)
        self._padded: list[Tensor] = []
        lengths = [memory[0].shape[3] for memory in self]
        if len(self) < 2 or max(lengths) > _SHORT_INPUT or not min(lengths):
            return
        for first in self[0]:
            self._padded.append(first.new_zeros(2, len(self), first.shape[2], max(lengths), first.shape[4]))
        for row, length in enumerate(lengths):
            views = [layer[:, row : row + 1, :, :length].transpose(0, 1) for layer in self._padded]
            self[row] = [view.copy_(layer) for view, layer in zip(views, self[row], strict=True)]
        mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None, None, None]
        self._mask = mask.to(self._padded[0].device)

    def attend_together(self, queries: Tensor, rows_of_input: Sequence[int], index: int) -> Tensor | None:
        """Layer `index` in one call, or None where most of that call would be padding."""
        most = max(rows_of_input)
        if not self._padded or 2 * len(queries) < len(self) * most:
            return None
        keys, values = self._padded[index]
        spread = _places(tuple(rows_of_input), queries.device)
        padded = queries.new_zeros(len(self) * most, queries.shape[1]).index_copy(0, spread, queries)
        by_head = padded.view(len(self), most, keys.shape[1], -1).transpose(1, 2)
        mixed = attend(by_head, keys, values, self._mask)
        return mixed.transpose(1, 2).reshape(padded.shape).index_select(0, spread)


@lru_cache(maxsize=4)
def _places(rows_of_input: tuple[int, ...], device: torch.device) -> Tensor:
    """Where each row lies once every input is padded to as many rows as the one with most."""
    most = max(rows_of_input)
    places = [n * most + row for n, rows in enumerate(rows_of_input) for row in range(rows)]
    return torch.tensor(places, device=device)

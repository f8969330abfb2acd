"""The decoder's own keys and values, kept in place while rows branch and end."""

import math
import mmap
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from generation.decoding.memories import Cache, attend

_SPARE_POSITIONS = 16
_SPARE_SLOTS = 32
_MOST_SINGLE_COPIES = 64


class History:
    """Each row has a slot. Its first child inherits the slot, so only the other children are copied."""

    def __init__(self, cache: Cache) -> None:
        # Each is keys and values x slots x heads x positions x head size. The caller's are never changed.
        self._layers = [layer.transpose(0, 1) for layer in cache]
        self._is_borrowed = bool(cache)
        self.length: int = cache[0].shape[3] if cache else 0
        if cache:
            self._place(list(range(len(cache[0]))), cache[0].device)

    def as_cache(self) -> Cache:
        return [layer.transpose(0, 1)[self._slot_of_row, :, :, : self.length] for layer in self._layers]

    def select(self, parents: Tensor) -> None:
        """Make row i the old row `parents[i]`."""
        if not self._layers:
            return
        sources: list[int] = self._slot_of_row[parents].tolist()
        heirs = {slot: row for row, slot in enumerate(sources) if slot < len(sources)}
        free = [slot for slot in range(len(sources)) if slot not in heirs]
        moved = [row for row, slot in enumerate(sources) if heirs.get(slot) != row]
        if self._is_borrowed or len(sources) > self._layers[0].shape[1]:
            self._make_room(max(len(sources) + _SPARE_SLOTS, len(self._slot_of_row)))
        slots = list(sources)
        for row, slot in zip(moved, free, strict=True):
            slots[row] = slot
        self._copy([sources[row] for row in moved], free)
        self._place(slots, parents.device)

    def add_position(self) -> None:
        if self._layers and self.length == self._layers[0].shape[3]:
            self._make_room(len(self._slot_of_row))
        self.length += 1

    def attend(self, own: Tensor, index: int) -> Tensor:
        """Store a layer's newest keys and values, and attend. `own` is rows x 3 x heads x 1 x head size."""
        rows, _, heads, _, size = own.shape
        if index == len(self._layers):
            self._layers.append(own.new_empty(2, rows, heads, _SPARE_POSITIONS, size))
            self._place(list(range(rows)), own.device)
        own = own.index_select(0, self._row_of_slot).transpose(0, 1)
        past = self._layers[index][:, :rows, :, : self.length]
        past[:, :, :, -1:] = own[1:]
        return attend(own[0], past[0], past[1]).flatten(1).index_select(0, self._slot_of_row)

    def _copy(self, sources: list[int], targets: list[int]) -> None:
        """A CPU copies slot by slot, which moves half the bytes. A GPU pays for each call instead."""
        device = self._slot_of_row.device
        moves: list[Any] = list(zip(sources, targets, strict=True))
        if len(moves) > (_MOST_SINGLE_COPIES if device.type == "cpu" else 0):
            moves = [torch.tensor([sources, targets], device=device)]
        for source, target in moves:
            for layer in self._layers:
                layer[:, target, :, : self.length] = layer[:, source, :, : self.length]

    def _place(self, slots: list[int], device: torch.device) -> None:
        self._slot_of_row = torch.tensor(slots, dtype=torch.long, device=device)
        self._row_of_slot = self._slot_of_row.argsort()

    def _make_room(self, slots: int) -> None:
        """Layer by layer, so that no more than one is held twice."""
        rows = len(self._slot_of_row)
        for index, old in enumerate(self._layers):
            new = _empty(old, (2, slots, old.shape[2], self.length + _SPARE_POSITIONS, old.shape[4]))
            new[:, :rows, :, : self.length] = old[:, :rows, :, : self.length]
            self._layers[index] = new
        self._is_borrowed = False


def _empty(like: Tensor, shape: tuple[int, ...]) -> Tensor:
    """On a CPU it bypasses the heap, where each outgrown block would stay as a hole."""
    if like.device.type != "cpu":
        return like.new_empty(shape)
    try:
        memory = mmap.mmap(-1, math.prod(shape) * like.element_size(), access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError from error
    # Not every system has huge pages, which only spare page faults.
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=like.dtype).view(shape)

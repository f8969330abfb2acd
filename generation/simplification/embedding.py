"""Frozen sentence embeddings: the mean of an encoder's last layer, at unit length."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from generation.devices import inference
from generation.loading import Checkpoint, find_checkpoint, load_model
from generation.tokens import cut_right, pad_rows

# Sentence-BERT's own limit for the paper's embedder.
_MOST_TOKENS = 384
_BATCH = 16
_VECTORS_KEPT = 200_000


class Embedder:
    """Remembers its vectors, since each sentence is in the window of all its neighbours."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.loaded = load_model(checkpoint, "encoder")
        self.width: int = self.loaded.model.config.hidden_size
        self._known: OrderedDict[str, Tensor] = OrderedDict()

    def embed(self, sentences: Sequence[str]) -> Tensor:
        limit = min(_MOST_TOKENS, self.loaded.max_length)
        new = {
            text: cut_right(self.loaded.encode(text), limit)
            for text in dict.fromkeys(sentences)
            if text not in self._known
        }
        by_length = sorted(new, key=lambda text: len(new[text]))
        for start in range(0, len(by_length), _BATCH):
            texts = by_length[start : start + _BATCH]
            self._known.update(zip(texts, self._encode([new[text] for text in texts]), strict=True))
        vectors = torch.stack([self._known[text] for text in sentences])
        while len(self._known) > _VECTORS_KEPT:
            self._known.popitem(last=False)
        return vectors

    def _encode(self, rows: Sequence[Sequence[int]]) -> Tensor:
        ids, mask = pad_rows(rows, self.loaded.device, value=self.loaded.tokenizer.pad_token_id or 0)
        with inference():
            states = self.loaded.model(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        return torch.nn.functional.normalize((states * mask[..., None]).sum(dim=1), dim=1).cpu()


def load_embedder(reference: str) -> Embedder:
    """A planner and a generator with the same embedder share it, and its vectors."""
    checkpoint = find_checkpoint(reference)
    return _shared(checkpoint)


def forget_embeddings() -> None:
    _shared.cache_clear()


@lru_cache(maxsize=2)
def _shared(checkpoint: Checkpoint) -> Embedder:
    return Embedder(checkpoint)

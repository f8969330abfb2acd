"""From a row's logits to the few tokens that a search may choose among."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor

from generation.decoding.config import DecodingConfig

# Without top-k, the nucleus nearly always fits in this many tokens, which spares a full sort.
_USUAL_NUCLEUS = 256


def candidates_per_step(config: DecodingConfig, end_tokens: Collection[int]) -> int:
    """Enough that the beams can be refilled even if each of them ends."""
    return 1 if config.num_beams == 1 else max(2, 1 + len(end_tokens)) * config.num_beams


def repeating_tokens(history: Sequence[int], size: int) -> list[int]:
    """The tokens that would complete a run of `size` tokens for the second time."""
    if not 0 < size <= len(history):
        return []
    tail = history[len(history) - size + 1 :]
    return [history[end] for end in range(size - 1, len(history)) if history[end - size + 1 : end] == tail]


def shortlist(
    logits: Tensor,
    histories: Sequence[Sequence[int]],
    written: int,
    config: DecodingConfig,
    end_tokens: Collection[int],
) -> tuple[Tensor, Tensor]:
    """Each row's best tokens and their log-probabilities, minus infinity for those cut off.

    As in transformers, what is left is not renormalised, so beam scores stay the model's own.
    """
    scores = logits.float().log_softmax(dim=1)
    banned = [
        (row, token)
        for row, history in enumerate(histories)
        for token in repeating_tokens(history, config.no_repeat_ngram_size)
    ]
    if banned:
        scores[tuple(torch.tensor(banned, device=scores.device).T)] = -torch.inf
    if written < config.min_new_tokens:
        scores[:, list(end_tokens)] = -torch.inf

    vocabulary = scores.shape[1]
    candidates = candidates_per_step(config, end_tokens)
    if not config.do_sample:
        scores, tokens = scores.topk(min(candidates, vocabulary))
        return tokens, scores

    if config.temperature != 1:
        scores /= config.temperature
    always_kept = candidates // config.num_beams
    if config.top_k:
        best, tokens = scores.topk(min(max(config.top_k, always_kept), vocabulary))
        shares = best.softmax(dim=1)
    else:
        total = scores.logsumexp(dim=1, keepdim=True)
        best, tokens = scores.topk(min(_USUAL_NUCLEUS, vocabulary))
        if config.top_p == 1 or ((best - total).exp().sum(dim=1) < config.top_p).any():
            best, tokens = scores.sort(descending=True)
        shares = (best - total).exp()
    if config.top_p < 1:
        outside = shares.cumsum(dim=1) - shares >= config.top_p
        outside[:, :always_kept] = False
        best = best.masked_fill(outside, -torch.inf)
    return tokens, best

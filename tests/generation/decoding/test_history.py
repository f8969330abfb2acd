"""The in-place cache and the batched attention, against transformers reading each row whole."""

import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from generation.decoding.bart import BartStepper
from generation.decoding.shortlist import best_of
from generation.devices import inference
from tests.generation.control.steering import VOCABULARY, bart

INPUTS = [[0, 5, 9, 11, 2], [0, 6, 2], [0, 7, 7, 8, 9, 10, 2]]


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_branch_and_end_at_random_keep_their_own_past(seed, monkeypatch):
    if seed % 2:
        # The way that a GPU copies.
        monkeypatch.setattr("generation.decoding.history._MOST_SINGLE_COPIES", 0)
    model, chance = bart(0), random.Random(seed)
    with inference():
        stepper = BartStepper(model, INPUTS)
        stepper.start()
        rows = [(tokens, list(stepper.prefix)) for tokens in INPUTS]
        # Long enough to outgrow the cache twice. Every row has a child at first, so that inputs last.
        for step in range(36):
            kept = range(len(rows)) if step < 20 and len(rows) < 12 else []
            parents = sorted([*kept, *chance.choices(range(len(rows)), k=chance.randint(1, 9))])
            tokens = [chance.randrange(4, VOCABULARY) for _ in parents]
            rows = [(rows[p][0], [*rows[p][1], token]) for p, token in zip(parents, tokens, strict=True)]
            logits = stepper.advance(torch.tensor(parents), torch.tensor(tokens))
            if step % 7 == 0:
                whole = [
                    model(torch.tensor([read]), decoder_input_ids=torch.tensor([written])).logits[0, -1]
                    for read, written in rows
                ]
                torch.testing.assert_close(logits, torch.stack(whole), atol=1e-3, rtol=1e-3)


def test_a_cache_that_was_handed_over_is_not_changed():
    with inference():
        stepper = BartStepper(bart(0), INPUTS)
        stepper.start()
        stepper.cache = cache = stepper.cache
        before = [layer.clone() for layer in cache]
        stepper.advance(torch.tensor([0, 0, 2]), torch.tensor([5, 6, 7]))
    torch.testing.assert_close(cache, before, atol=0, rtol=0)


@given(st.integers(1, 6000), st.integers(1, 10), st.integers(0, 99), st.sampled_from([0, 0.5, 0.9995]))
def test_the_best_of_a_row_are_those_of_a_full_sort(width, count, seed, banned):
    chance = torch.Generator().manual_seed(seed)
    scores = torch.randn(3, width, generator=chance)
    scores[torch.rand(3, width, generator=chance) < banned] = -torch.inf
    scores[0, -1] = 9
    best, columns = best_of(scores, count)
    assert torch.equal(best, scores.sort(descending=True).values[:, :count])
    assert torch.equal(scores.gather(1, columns), best)
    assert all(len(set(row)) == len(row) for row in columns.tolist())

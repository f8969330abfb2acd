"""The loop against transformers' own generate(), and against probabilities worked out by hand."""

from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import GenerationConfig, NoRepeatNGramLogitsProcessor, TopKLogitsWarper, TopPLogitsWarper

from generation.decoding.bart import BartStepper
from generation.decoding.config import DecodingConfig
from generation.decoding.generic import Seq2SeqStepper, stepper_for
from generation.decoding.loop import Request, decode
from generation.decoding.shortlist import repeating_tokens, shortlist
from generation.decoding.stepper import Stepper, decoder_prefix
from generation.devices import inference
from generation.loading import load_model
from generation.simplification.led import led_from_bart
from tests.generation import tiny

INPUTS = [[0, 5, 9, 11, 7, 4, 2], [0, 6, 2], [0, 8, 8, 10, 2]]


def ours(model, inputs, config, end):
    seen = [] if model.config.is_encoder_decoder else [tuple(tokens) for tokens in inputs]
    with inference():
        requests = [Request(index) for index in range(len(inputs))]
        return decode(stepper_for(model, inputs), requests, config, {end}, seen=seen)


def theirs(model, tokens, config, end):
    names = {"num_beams", "min_new_tokens", "max_new_tokens", "no_repeat_ngram_size", "do_sample"}
    if config.num_beams > 1:
        names |= {"length_penalty", "early_stopping"}
    given_tokens = list(decoder_prefix(model)) if model.config.is_encoder_decoder else tokens
    extra = {"decoder_input_ids": torch.tensor([given_tokens])} if model.config.is_encoder_decoder else {}
    inherited, model.generation_config = (
        model.generation_config,
        GenerationConfig(
            **config.model_dump(include=names),
            num_return_sequences=config.num_beams,
            eos_token_id=end,
            pad_token_id=end,
            decoder_start_token_id=given_tokens[0],
            return_dict_in_generate=True,
            output_scores=True,
        ),
    )
    try:
        ids = torch.tensor([tokens])
        result = model.generate(ids, attention_mask=torch.ones_like(ids), **extra)
    finally:
        model.generation_config = inherited
    rows = [row[len(given_tokens) :] for row in result.sequences.tolist()]
    return [tuple(row[: row.index(end) + 1] if end in row else row) for row in rows], result


def assert_same_as_transformers(model, inputs, config, end):
    found = ours(model, inputs, config, end)
    for tokens, hypotheses in zip(inputs, found, strict=True):
        expected, result = theirs(model, tokens, config, end)
        assert [hypothesis.tokens for hypothesis in hypotheses] == expected
        if config.num_beams > 1:
            scores = [hypothesis.score for hypothesis in hypotheses]
            assert scores == pytest.approx(result.sequences_scores.tolist(), abs=1e-3)
    return found


@pytest.mark.parametrize("kind", ["bart", "t5", "gpt2"])
@pytest.mark.parametrize(
    "options",
    [
        {"num_beams": 1},
        {"num_beams": 3},
        {"num_beams": 3, "early_stopping": False, "length_penalty": 2.0, "no_repeat_ngram_size": 2},
        {"num_beams": 2, "early_stopping": False, "length_penalty": 0.0, "no_repeat_ngram_size": 0},
    ],
)
def test_search_equals_transformers_on_tiny_models(kind, options):
    model = tiny.make_model(kind, 12, spread=0.2)
    config = DecodingConfig(do_sample=False, min_new_tokens=2, max_new_tokens=10, **options)
    assert_same_as_transformers(model, INPUTS, config, end=3)


# The longest input is just within half of the window of 12, and beyond half of the others.
@pytest.mark.parametrize("window", [4, 10, 12, 32])
def test_led_equals_transformers_within_its_window_and_beyond(window):
    model = led_from_bart(tiny.make_model("bart", 12, spread=0.2), window, longest_input=32).eval()
    config = DecodingConfig(do_sample=False, num_beams=3, min_new_tokens=2, max_new_tokens=10)
    assert_same_as_transformers(model.requires_grad_(False), [*INPUTS, [0, 4, 5, 6, 7, 2]], config, end=3)


@pytest.mark.model
@pytest.mark.parametrize("name", ["facebook/bart-base", "distilbert/distilgpt2", "google/flan-t5-small"])
def test_greedy_and_beam_search_equal_transformers_on_real_models(name):
    loaded = load_model(name, "generator")
    inputs = [loaded.encode(text) for text in ("Fog is a <mask>.", "Why does ice float on water? Because")]
    for beams in (1, 3):
        config = DecodingConfig(do_sample=False, num_beams=beams, min_new_tokens=3, max_new_tokens=10)
        assert_same_as_transformers(loaded.model, inputs, config, loaded.tokenizer.eos_token_id)


def test_a_causal_model_without_a_cache_decodes_as_if_alone():
    model = tiny.make_model("gpt1", 12, spread=0.2)
    config = DecodingConfig(
        do_sample=False, num_beams=1, min_new_tokens=0, max_new_tokens=5, no_repeat_ngram_size=0
    )
    for tokens, (found,) in zip(INPUTS, ours(model, INPUTS, config, end=-1), strict=True):
        expected = list(tokens)
        for _ in range(5):
            expected.append(int(model(torch.tensor([expected])).logits[0, -1].argmax()))
        assert list(found.tokens) == expected[len(tokens) :]


class Dice(Stepper):
    """The same distribution at every step. Token 0 ends."""

    def __init__(self, *probabilities):
        self.logits = torch.tensor([probabilities]).log()
        self.rows = []

    def start(self):
        return self.logits

    def advance(self, parents, tokens):
        self.rows.append(len(parents))
        return self.logits.expand(len(parents), -1)


def roll(dice, runs, **options):
    defaults = {
        "num_beams": 1,
        "min_new_tokens": 0,
        "max_new_tokens": 1,
        "no_repeat_ngram_size": 0,
        "top_p": 1,
    }
    requests = [Request(0, 7, run) for run in range(runs)]
    return decode(dice, requests, DecodingConfig(**defaults | options), {0})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.1, 0.2, 0.3, 0.4]),
        ({"top_k": 2}, [0, 0, 3 / 7, 4 / 7]),
        ({"top_p": 0.75}, [0, 2 / 9, 3 / 9, 4 / 9]),
        ({"top_k": 0, "top_p": 0.75}, [0, 2 / 9, 3 / 9, 4 / 9]),
        ({"temperature": 0.5}, [1 / 30, 4 / 30, 9 / 30, 16 / 30]),
        ({"min_new_tokens": 1}, [0, 2 / 9, 3 / 9, 4 / 9]),
    ],
)
def test_samples_follow_the_filtered_distribution(options, expected):
    counts = Counter(found[0].tokens[0] for found in roll(Dice(0.1, 0.2, 0.3, 0.4), 2000, **options))
    assert set(counts) == {token for token, share in enumerate(expected) if share}
    assert [counts[token] / 2000 for token in range(4)] == pytest.approx(expected, abs=0.03)


def test_beam_sampling_draws_twice_the_beams_without_replacement_and_keeps_the_best():
    probabilities = torch.tensor([0.02, 0.08, 0.1, 0.12, 0.13, 0.15, 0.19, 0.21])
    kept = Counter(one.tokens[0] for found in roll(Dice(*probabilities), 2000, num_beams=2) for one in found)
    draws = torch.multinomial(probabilities.expand(40_000, -1), 4, generator=torch.Generator().manual_seed(0))
    expected = draws.topk(2).values.flatten().bincount(minlength=8) / 40_000
    assert [kept[token] / 2000 for token in range(8)] == pytest.approx(expected.tolist(), abs=0.035)


def test_finished_rows_are_dropped_and_equal_prefixes_share_a_row():
    dice = Dice(0.3, 0.35, 0.35)
    found = [one.tokens for (one,) in roll(dice, 200, max_new_tokens=30)]
    longest = max(map(len, found))
    assert dice.rows == [len({tokens[:n] for tokens in found if len(tokens) > n}) for n in range(1, longest)]
    assert dice.rows[0] == 2
    assert dice.rows[-1] == 1


def test_a_search_with_nowhere_to_go_keeps_what_it_wrote():
    ((found,),) = roll(Dice(0.2, 0.5, 0.3), 1, no_repeat_ngram_size=1, min_new_tokens=5, max_new_tokens=5)
    assert sorted(found.tokens) == [1, 2]
    assert not found.ended


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.integers(1, 4))
def test_the_ban_on_repeats_equals_transformers(history, size):
    scores = NoRepeatNGramLogitsProcessor(size)(torch.tensor([history]), torch.zeros(1, 4))
    assert set(repeating_tokens(history, size)) == set(scores[0].isinf().nonzero().flatten().tolist())


@given(st.integers(0, 1000), st.sampled_from([0, 1, 5, 50]), st.floats(0.05, 0.99), st.sampled_from([1, 3]))
def test_top_k_and_top_p_keep_the_tokens_that_transformers_keeps(seed, top_k, top_p, beams):
    logits = torch.randn(2, 400, generator=torch.Generator().manual_seed(seed)) * (1 + seed % 3)
    config = DecodingConfig(top_k=top_k, top_p=top_p, num_beams=beams, min_new_tokens=0)
    tokens, log_probs = shortlist(logits, [(), ()], 0, config, {0})
    fewest = 2 if beams > 1 else 1
    expected = logits.log_softmax(dim=1)
    if top_k:
        expected = TopKLogitsWarper(top_k, min_tokens_to_keep=fewest)(None, expected)
    expected = TopPLogitsWarper(top_p, min_tokens_to_keep=fewest)(None, expected)
    assert torch.equal(torch.full_like(logits, -torch.inf).scatter(1, tokens, log_probs), expected)


def test_bart_projects_the_input_once_and_never_copies_it_for_candidates():
    model = tiny.make_model("bart", 12, spread=0.2)
    projected = []
    model.model.decoder.layers[0].encoder_attn.k_proj.register_forward_hook(
        lambda module, inputs, output: projected.append(output.shape)
    )
    with inference():
        stepper = BartStepper(model, INPUTS[:1])
        decode(stepper, [Request(0, 0, run) for run in range(20)], DecodingConfig(max_new_tokens=8), {3})
    assert len(stepper.hidden) > 20
    assert projected == [(1, 7, tiny.WIDTH)]
    assert [len(layer) for layer in stepper.memories[0]] == [1, 1]


def test_other_encoder_decoders_share_a_lone_inputs_keys_and_values():
    with inference():
        stepper = Seq2SeqStepper(tiny.make_model("t5", 12), INPUTS[:1])
        stepper.start()
        stepper.advance(torch.zeros(5, dtype=torch.long), torch.arange(5))
    keys = stepper.cache.cross_attention_cache.layers[0].keys
    assert (len(keys), keys.stride(0)) == (5, 0)

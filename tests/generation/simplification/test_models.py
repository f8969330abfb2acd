"""The planner, ConBART and LED as architectures, on random weights."""

from copy import deepcopy

import pytest
import torch
from torch.nn.functional import layer_norm
from torch.testing import assert_close

from generation.simplification.conbart import ConBartStepper, conbart_from_bart
from generation.simplification.context import window_at
from generation.simplification.embedding import load_embedder
from generation.simplification.generator_training import Example, generator_loss
from generation.simplification.led import led_from_bart
from generation.simplification.planner import planner_from_encoder
from tests.generation.simplification.tiny import make_encoder, save_encoder
from tests.generation.tiny import WIDTH, make_model

TEXTS = [
    "Fog lifts.",
    "Lava cools.",
    "Hail falls.",
    "Dew forms.",
    "Rain stops.",
    "Snow melts.",
    "Ice cracks.",
]
CONTEXT = {"context_window": 2, "context_width": WIDTH, "doc_pos_embeds": True}
SHORT, LONG = window_at(TEXTS[:2], 0, 2), window_at(TEXTS, 3, 2)
TOKENS = [0, 10, 11, 12, 2]
IDS, DECODER_IDS = torch.tensor([TOKENS]), torch.tensor([[2, 0, 20, 21]])


def amplified(model):
    """Random blocks that are large enough to show in the logits."""
    with torch.no_grad():
        for block in model.context_blocks():
            for linear in (block.query, block.key, block.value, block.out):
                linear.weight.mul_(10)
    return model.eval()


@pytest.fixture
def planner():
    return amplified(planner_from_encoder(make_encoder(), CONTEXT, neutral=False))


@pytest.fixture
def bart():
    bart = make_model("bart", 50, spread=0.2)
    with torch.no_grad():
        for layer in bart.model.decoder.layers:
            layer.encoder_attn_layer_norm.weight.uniform_(0.5, 2)
            layer.encoder_attn_layer_norm.bias.normal_()
    return bart


@pytest.fixture
def conbart(bart):
    return amplified(conbart_from_bart(deepcopy(bart), CONTEXT, neutral=False))


def logits_with(model, window, embedder, ids=IDS, decoder_ids=DECODER_IDS):
    with model.attending(model.remember([window], embedder)):
        return model(input_ids=ids, decoder_input_ids=decoder_ids, use_cache=False).logits


def test_neighbours_move_the_planner_and_sentences_beyond_the_radius_do_not(planner, embedder):
    def logits(texts):
        return planner([TOKENS], [window_at(texts, 3, 2)], embedder)

    a, b, c, d, e, f, g = TEXTS
    assert not torch.allclose(logits([a, b, c, d, "Wind howls.", f, g]), logits(TEXTS), atol=1e-4)
    assert not torch.allclose(logits([a, c, b, d, e, f, g]), logits(TEXTS), atol=1e-4)
    assert torch.equal(logits(["Wind howls.", b, c, d, e, f, "Sun sets."]), logits(TEXTS))


def test_padding_does_not_move_the_planner(planner, embedder):
    batched = planner([TOKENS, [0, *range(5, 20), 2]], [SHORT, LONG], embedder)

    assert_close(batched[:1], planner([TOKENS], [SHORT], embedder))


def test_the_planner_stays_bidirectional(planner, embedder):
    assert not torch.allclose(*planner([TOKENS, [0, 10, 11, 30, 2]], [LONG, LONG], embedder), atol=1e-4)


def test_the_planner_equals_robertas_own_cross_attention(planner, embedder):
    """With one token there is nothing for the stock decoder's causal mask to hide."""
    config = deepcopy(planner.config)
    config.is_decoder = config.add_cross_attention = True
    stock = type(planner.roberta)(config, add_pooling_layer=False).eval()
    stock.load_state_dict(planner.roberta.state_dict())
    context, _ = planner.embed_context([LONG], embedder)

    first = stock(torch.tensor([[7]]), encoder_hidden_states=context).last_hidden_state[:, 0]

    expected = planner.classifier.out_proj(planner.classifier.dense(first).tanh())
    assert_close(planner([[7]], [LONG], embedder), expected)


def test_a_slot_adds_the_backbones_positions_for_offset_and_quintile(planner, embedder):
    positions = make_encoder().embeddings.position_embeddings.weight
    # Sentences 2 to 6 of 7, at a radius of 2.
    slots = embedder.embed(TEXTS[1:6]) + positions[[3, 4, 5, 6, 7]] + positions[[4, 5, 5, 6, 7]]

    assert_close(planner.embed_context([LONG], embedder)[0][0], layer_norm(slots, [WIDTH]))


def test_embeddings_have_unit_length_whatever_their_batch(embedder):
    together = embedder.embed(["Owls.", "A much longer sentence about owls that hunt."])
    states = embedder.loaded.model(torch.tensor([embedder.loaded.encode("Owls.")])).last_hidden_state
    mean = states[0].mean(dim=0)

    assert_close(together[0], mean / mean.norm())


def test_an_embedder_of_another_width_is_projected(tmp_path):
    narrow = load_embedder(save_encoder(tmp_path, width=16))
    planner = planner_from_encoder(make_encoder(), CONTEXT | {"context_width": 16}, neutral=False)

    assert planner([TOKENS], [LONG], narrow).shape == (1, 4)


def test_bypassing_the_blocks_gives_barts_logits(bart, conbart, embedder):
    expected = bart(input_ids=IDS, decoder_input_ids=DECODER_IDS).logits

    assert not torch.allclose(logits_with(conbart, LONG, embedder), expected, atol=1e-2)
    assert_close(conbart(input_ids=IDS, decoder_input_ids=DECODER_IDS).logits, expected)


def test_neutral_blocks_start_as_bart(bart, embedder):
    neutral = conbart_from_bart(deepcopy(bart), CONTEXT, neutral=True).eval()

    expected = bart(input_ids=IDS, decoder_input_ids=DECODER_IDS).logits
    assert_close(logits_with(neutral, LONG, embedder), expected, atol=1e-4, rtol=0)


@torch.no_grad()
def test_cached_beams_agree_with_uncached_decoding(conbart, embedder):
    windows = [SHORT, LONG]
    stepper = ConBartStepper(conbart, [TOKENS, TOKENS], conbart.remember(windows, embedder))
    stepper.start()
    stepper.advance(torch.tensor([0, 1, 1]), torch.tensor([20, 21, 22]))

    cached = stepper.advance(torch.tensor([0, 0, 2]), torch.tensor([30, 31, 32]))

    for row, (window, *tokens) in enumerate([(SHORT, 20, 30), (SHORT, 20, 31), (LONG, 22, 32)]):
        uncached = logits_with(conbart, window, embedder, decoder_ids=torch.tensor([[2, 0, *tokens]]))
        assert_close(cached[row], uncached[0, -1], atol=1e-4, rtol=0)


def test_every_context_weight_receives_gradient(conbart, embedder):
    generator_loss(conbart, [Example(TOKENS, [0, 20, 2], LONG)], embedder).backward()

    new = {
        name: weight.grad
        for name, weight in conbart.named_parameters()
        if ("context" in name or not name.startswith("model.")) and name.endswith("weight")
    }
    assert len(new) == 2 * 5 + 3
    assert all(gradient.abs().sum() > 0 for gradient in new.values())


def test_the_loss_is_barts_own_and_can_weight_the_plan(bart):
    examples = [Example(TOKENS, [0, 40, 20, 21, 2]), Example([0, 9, 2], [0, 41, 2])]
    ids = torch.tensor([TOKENS, [0, 9, 2, 1, 1]])
    labels = torch.tensor([[0, 40, 20, 21, 2], [0, 41, 2, -100, -100]])
    stock = bart(input_ids=ids, attention_mask=ids != 1, labels=labels)
    of_plan = -stock.logits.log_softmax(dim=2)[[0, 1], 1, [40, 41]].mean()

    assert_close(generator_loss(bart, examples), stock.loss)
    weighted = generator_loss(bart, examples, plan_tokens=[40, 41], plan_weight=0.25)
    assert_close(weighted, 0.75 * stock.loss + 0.25 * of_plan)


@pytest.mark.parametrize(("length", "same"), [(3, True), (8, True), (30, False)])
def test_led_matches_bart_on_inputs_up_to_half_its_window(bart, length, same):
    inputs = {"input_ids": torch.arange(5, 5 + length)[None], "decoder_input_ids": DECODER_IDS}

    led = led_from_bart(bart, window=16, longest_input=64).eval()

    assert torch.allclose(led(**inputs).logits, bart(**inputs).logits, atol=1e-4) == same


def test_led_tiles_barts_positions(bart):
    positions = bart.model.encoder.embed_positions.weight[2:]

    tiled = led_from_bart(bart, window=16, longest_input=600).led.encoder.embed_positions.weight

    assert torch.equal(tiled, torch.cat([positions, positions, positions[:96]]))

import pytest
import torch

from generation.control.dexperts import ExpertsStepper
from generation.control.dexperts_training import mask_one_span
from generation.decoding.bart import BartStepper
from generation.decoding.config import DecodingConfig
from generation.decoding.shortlist import shortlist
from tests.generation import tiny
from tests.generation.control.steering import INPUTS, VOCABULARY, bart, walk

CONFIG = DecodingConfig(top_k=6, top_p=0.9, min_new_tokens=0)


def final_scores(stepper, logits):
    tokens, log_probs = shortlist(logits, [()] * len(logits), 0, CONFIG, {2})
    return torch.full((len(logits), VOCABULARY), -torch.inf).scatter(
        1, tokens, stepper.reweight(tokens, log_probs)
    )


def steered(expert, anti_expert, alpha):
    steppers = (BartStepper(bart(seed), INPUTS) for seed in (0, expert, anti_expert))
    return walk(ExpertsStepper(*steppers, alpha), final_scores)


@pytest.fixture(scope="module")
def base():
    return walk(BartStepper(bart(0), INPUTS), final_scores)


def test_alpha_zero_or_identical_experts_reproduce_the_base(base):
    torch.testing.assert_close(steered(1, 2, 0), base)
    torch.testing.assert_close(steered(1, 1, 2), base)


def test_truncated_tokens_never_appear(base):
    assert base.isinf().any()
    assert torch.equal(steered(1, 2, 50).isinf(), base.isinf())


def test_swapping_the_experts_equals_negating_alpha():
    torch.testing.assert_close(steered(2, 1, 2), steered(1, 2, -2))


def test_the_distribution_is_the_truncated_base_plus_alpha_times_the_experts_difference(base):
    expert, anti_expert = (walk(BartStepper(bart(seed), INPUTS)) for seed in (1, 2))
    expected = (base + 2 * (expert - anti_expert)).softmax(dim=1)
    torch.testing.assert_close(steered(1, 2, 2).softmax(dim=1), expected)


def test_projecting_onto_a_shortlist_equals_projecting_onto_everything():
    stepper = BartStepper(tiny_with_many_tokens(), INPUTS)
    logits = stepper.start()
    tokens = torch.tensor([[3, 999], [500, 4]])
    torch.testing.assert_close(stepper.logits_of(tokens), logits.gather(1, tokens))


def tiny_with_many_tokens():
    model = tiny.make_model("bart", 1000, spread=0.3)
    model.final_logits_bias.normal_()
    return model


def test_infilling_replaces_one_poisson_span_and_keeps_the_boundary_tokens():
    torch.manual_seed(0)
    tokens = list(range(40))
    lengths = []
    for _ in range(2000):
        masked = mask_one_span(tokens, -1)
        start, length = masked.index(-1), len(tokens) + 1 - len(masked)
        assert masked == [*tokens[:start], -1, *tokens[start + length :]]
        assert (masked[0], masked[-1]) == (0, 39)
        lengths.append(float(length))
    assert torch.var_mean(torch.tensor(lengths)) == pytest.approx((3, 3), abs=0.25)
    assert mask_one_span([0, 2], -1) == [0, -1, 2]

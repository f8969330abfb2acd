"""A fixed walk that branches, reorders and drops rows, for comparing steppers."""

import torch

from generation.decoding.bart import BartStepper
from generation.devices import inference
from tests.generation import tiny

VOCABULARY = 40
INPUTS = [[0, 5, 9, 11, 2], [0, 6, 2]]
MOVES = [([0, 0, 1], [7, 8, 9]), ([1, 0, 2, 2], [10, 7, 11, 12]), ([1, 3], [7, 13])]
HISTORIES = [[(), ()], [(7,), (8,), (9,)], [(8, 10), (7, 7), (9, 11), (9, 12)], [(7, 7, 7), (9, 12, 13)]]


def bart(seed):
    return tiny.make_model("bart", VOCABULARY, seed=seed, spread=0.3).requires_grad_(False)


def moves():
    return [(torch.tensor(parents), torch.tensor(tokens)) for parents, tokens in MOVES]


def walk(stepper, look=lambda stepper, logits: logits.log_softmax(dim=1)):
    """What `look` sees after each move, stacked."""
    with inference():
        seen = [look(stepper, stepper.start())]
        seen += [look(stepper, stepper.advance(*move)) for move in moves()]
    return torch.cat(seen)


def base_walk():
    return walk(BartStepper(bart(0), INPUTS))

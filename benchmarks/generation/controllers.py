"""What steering costs against plain decoding.

The cost of a step does not depend on the weights, so the generator stands in for its own experts
and guide, and every output has the same length.
"""

import time
from collections.abc import Sequence
from statistics import median

import torch

from generation.control.configs import GediConfig, PplmConfig
from generation.control.dexperts import ExpertsStepper
from generation.control.gedi import GediStepper, Guide
from generation.control.guided import lone_mask
from generation.control.pplm import PplmStepper
from generation.decoding.bart import BartStepper
from generation.decoding.config import DecodingConfig
from generation.decoding.writer import Prompt, StepperFactory, Writer
from generation.loading import load_model

CONFIG = DecodingConfig(samples=10, num_beams=1, min_new_tokens=16, max_new_tokens=16)


def steering_seconds(folder: str, tokens: Sequence[int], repeats: int, threads: int) -> dict[str, float]:
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    loaded = load_model(folder, "seq2seq")
    model = loaded.model
    guide = Guide(model, lone_mask(loaded), [loaded.encode(word)[1] for word in (" news", " journal")], 1.0)
    head = torch.nn.Linear(model.config.d_model, 2).state_dict()
    gedi, pplm = GediConfig(model=folder, guide=folder), PplmConfig(model=folder, classifier=folder)
    steppers: dict[str, StepperFactory] = {
        "plain": lambda inputs: BartStepper(model, inputs),
        "dexperts": lambda inputs: ExpertsStepper(
            BartStepper(model, inputs), BartStepper(model, inputs), BartStepper(model, inputs), 2.0
        ),
        "gedi": lambda inputs: GediStepper(BartStepper(model, inputs), guide, 1, gedi),
        "pplm": lambda inputs: PplmStepper(BartStepper(model, inputs), head, 1, pplm),
    }
    writer = Writer(loaded, CONFIG)
    prompts = [Prompt(tokens, "")]
    writer.write(prompts)

    def timed(make_stepper: StepperFactory) -> float:
        started = time.perf_counter()
        writer.write(prompts, make_stepper)
        return time.perf_counter() - started

    return {name: median(timed(make) for _ in range(repeats)) for name, make in steppers.items()}

"""An encoder fine-tuned to tell journal (1) from news (0) sentences."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from generation.control.configs import CLASSES, BertTrainingConfig
from generation.control.style import held_out_accuracy, require_both_sides
from generation.devices import inference
from generation.loading import LoadedModel
from generation.tokens import cut_right, pad_rows
from generation.training.fitting import fit
from generation.training.interface import Outcome, Run, StyleSentence, TrainingData
from generation.training.starting_point import StartingPoint
from generation.training.task import Task

_BATCH = 32

_Example = tuple[list[int], int]


def journal_margins(loaded: LoadedModel, texts: Sequence[str]) -> list[float]:
    """The journal logit minus the news logit."""
    rows = [cut_right(loaded.encode(text), loaded.max_length) for text in texts]
    margins: list[float] = []
    with inference():
        for start in range(0, len(rows), _BATCH):
            logits = _classify(loaded.model, rows[start : start + _BATCH])
            margins += (logits[:, 1] - logits[:, 0]).tolist()
    return margins


def train_bert(config: BertTrainingConfig, data: TrainingData[StyleSentence], run: Run) -> Outcome:
    require_both_sides(data.train)
    labels = {"id2label": dict(enumerate(CLASSES)), "label2id": {name: i for i, name in enumerate(CLASSES)}}
    start = StartingPoint(config.base_model, "classifier", ignore_mismatched_sizes=True, **labels)
    train, validation = (
        list(zip(start.encode_sentences(split, config), (int(one.journal) for one in split), strict=True))
        for split in (data.train, data.validation)
    )
    fitted = fit(Task(start.fresh_model, _loss, train, validation, lambda one: len(one[0])), config, run)
    trained = replace(start.loaded, model=fitted.model)
    accuracy = held_out_accuracy(
        lambda texts: journal_margins(trained, texts), data, config.max_test_examples, config.seed, run
    )
    start.save(fitted.model, run.folder)
    details = fitted.details | {"inputs_cut": start.sentences_cut}
    return Outcome(trained.record, fitted.metrics | accuracy, fitted.curve, details)


def _classify(model: Any, rows: Sequence[Sequence[int]]) -> Tensor:
    ids, mask = pad_rows(rows, model.device, value=model.config.pad_token_id or 0)
    logits: Tensor = model(input_ids=ids, attention_mask=mask).logits.float()
    return logits


def _loss(model: Any, examples: Sequence[_Example]) -> Tensor:
    rows, labels = zip(*examples, strict=True)
    return cross_entropy(_classify(model, rows), torch.tensor(labels, device=model.device))

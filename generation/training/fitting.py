"""Fits a task: an optional random search over the paper's Table 8, then the run itself."""

import itertools
import json
import random
import shutil
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from generation.errors import GenerationError
from generation.training.config import TrainingConfig
from generation.training.interface import Progress, Run
from generation.training.loop import DivergedError, optimise
from generation.training.runs import write_json
from generation.training.task import Task

SEARCH_BOUNDS: dict[str, tuple[float, ...]] = {
    "epochs": (3, 4, 5),
    "batch_size": (4, 8, 16),
    "learning_rate": (4e-3, 4e-4, 4e-5, 5e-5, 4e-6),
    "adam_epsilon": (1e-7, 1e-8, 1e-9),
}
_MOST_CURVE_POINTS = 500


@dataclass(frozen=True)
class Fitted:
    model: Any
    curve: list[Progress]
    metrics: dict[str, float]
    details: dict[str, Any]


def fit(task: Task[Any], config: TrainingConfig, run: Run, stage: str = "training") -> Fitted:
    details = {}
    if config.search_trials:
        trials = _search(task, config, run, stage)
        usable = [trial for trial in trials if trial["validation_loss"] is not None]
        if not usable:
            raise GenerationError("Every trial of the search diverged. Run more trials, or none.")
        chosen = min(usable, key=lambda trial: trial["validation_loss"])["settings"]
        config = config.model_copy(update=chosen)
        details["search"] = {"trials": trials, "chosen": chosen}
    model, curve = optimise(task, config, run.checkpoints / stage, stage, run.report)
    metrics = {"steps": curve[-1].step, "validation_loss": curve[-1].validation_loss or 0.0}
    return Fitted(model, _thin(curve), metrics, details)


def draw_trials(count: int, seed: int) -> list[dict[str, float]]:
    grid = list(itertools.product(*SEARCH_BOUNDS.values()))
    return [
        dict(zip(SEARCH_BOUNDS, values, strict=True)) for values in random.Random(seed).sample(grid, count)
    ]


def _search(task: Task[Any], config: TrainingConfig, run: Run, stage: str) -> list[dict[str, Any]]:
    """Each trial's settings and loss. The search sees only the training split."""
    if len(task.train) < 4:
        raise GenerationError("A random search needs at least four training examples.")
    subset = random.Random(config.seed).sample(list(task.train), min(config.search_examples, len(task.train)))
    boundary = len(subset) * 3 // 4
    smaller = replace(task, train=subset[:boundary], validation=subset[boundary:])
    record = run.checkpoints / f"{stage}-search.json"
    trials: list[dict[str, Any]] = json.loads(record.read_text(encoding="utf-8")) if record.exists() else []
    for settings in draw_trials(config.search_trials, config.seed)[len(trials) :]:
        name = f"{stage}, trial {len(trials) + 1} of {config.search_trials}"
        folder = run.checkpoints / f"{stage}-trial-{len(trials) + 1}"
        try:
            loss = optimise(smaller, config.model_copy(update=settings), folder, name, run.report)[1][
                -1
            ].validation_loss
        except DivergedError:
            loss = None
        trials.append({"settings": settings, "validation_loss": loss})
        write_json(record, trials)
        shutil.rmtree(folder, ignore_errors=True)
    return trials


def _thin(curve: list[Progress]) -> list[Progress]:
    """Every validated point and some of the others, each with the mean loss since the last kept."""
    stride = -(-len(curve) // _MOST_CURVE_POINTS)
    kept, losses = [], []
    for point in curve:
        if point.train_loss is not None:
            losses.append(point.train_loss)
        if point.validation_loss is not None or point.step % stride == 0:
            kept.append(replace(point, train_loss=fmean(losses) if losses else None))
            losses = []
    return kept

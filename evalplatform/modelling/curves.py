"""Loss curves: recorded in the job's result as training goes, and drawn from there."""

import io
import math
import time
from collections.abc import Iterable
from typing import Any

from evalplatform.jobs.run import JobRun
from evalplatform.web.drawing import drawing
from generation.training.interface import Progress

SAVE_EVERY_SECONDS = 3
MOST_POINTS = 400

# [{"stage": "Training", "train": [[step, loss], ...], "validation": [...]}, ...]
Curves = list[dict]


class CurveRecorder:
    """The trainer's progress callback. After a restart it carries on from the stored curves."""

    def __init__(self, run: JobRun) -> None:
        self._run = run
        self._curves: Curves = run.job.result.get("curves", [])
        self._saved_at = float("-inf")

    def __call__(self, progress: Progress) -> None:
        _add(self._curves, progress)
        if progress.validation_loss is not None or time.monotonic() - self._saved_at >= SAVE_EVERY_SECONDS:
            self._run.save_result(curves=_thinned(self._curves))
            self._saved_at = time.monotonic()
        self._run.progress(progress.step, progress.total_steps, progress.stage)


def curves_of(steps: Iterable[Progress]) -> Curves:
    curves: Curves = []
    for progress in steps:
        _add(curves, progress)
    return _thinned(curves)


def _add(curves: Curves, progress: Progress) -> None:
    for line, loss in (("train", progress.train_loss), ("validation", progress.validation_loss)):
        if loss is None or not math.isfinite(loss):
            continue
        if not any(curve["stage"] == progress.stage for curve in curves):
            curves.append({"stage": progress.stage, "train": [], "validation": []})
        points = next(curve for curve in curves if curve["stage"] == progress.stage)[line]
        # A run that resumes from a checkpoint takes the steps after it again.
        while points and points[-1][0] >= progress.step:
            points.pop()
        points.append([progress.step, round(loss, 5)])


def _thinned(curves: Curves) -> Curves:
    def thin(points: list) -> list:
        return points[:: -(len(points) // MOST_POINTS + 1)][::-1]

    return [
        {**curve, "train": thin(curve["train"]), "validation": thin(curve["validation"])} for curve in curves
    ]


def draw_curve(curve: dict) -> bytes:
    """One stage's losses as an SVG image."""
    image = io.BytesIO()
    with drawing((5.6, 3)) as figure:
        _plot_losses(figure.subplots(), curve)
        figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()


def _plot_losses(axes: Any, curve: dict) -> None:
    from matplotlib.ticker import MaxNLocator

    for line, label, style in (
        ("train", "Training", {"color": "#6f93c9", "linewidth": 1.2}),
        ("validation", "Validation", {"color": "#b4500f", "linewidth": 2, "marker": "o", "markersize": 4}),
    ):
        if curve[line]:
            axes.plot(*zip(*curve[line], strict=True), label=label, **style)
    axes.set(xlabel="Step", ylabel="Loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e7eb")
    axes.legend(frameon=False)

"""Trains every model. The trainer itself resumes a run and skips a finished one."""

from generation.manifest import Manifest
from generation.registry import TRAINERS, get_trainer
from generation.training.interface import Progress
from recipes.definitions.corpus import Corpus
from recipes.definitions.workspace import Workspace, logger

MODELS = tuple(spec.name for spec in TRAINERS if spec.task == "definition")


def train_model(name: str, corpus: Corpus, workspace: Workspace) -> Manifest:
    spec = get_trainer(name)
    settings = {"base_model": str(workspace.model("bart-sd"))} if name == "pplm" else {}

    def show(point: Progress) -> None:
        if point.validation_loss is not None or point.step % 10 == 0:
            losses = {"loss": point.train_loss, "validation loss": point.validation_loss}
            shown = "".join(f", {label} {loss:.3f}" for label, loss in losses.items() if loss is not None)
            logger.info("%s: %s, step %d of %d%s", name, point.stage, point.step, point.total_steps, shown)

    return spec.train(
        spec.configure(workspace.preset, **settings),
        corpus.definitions if spec.data == "definitions" else corpus.style,
        workspace.model(name),
        on_progress=show,
    )

"""Trains the models and runs the systems. Both skip what an earlier run finished."""

from dataclasses import asdict, dataclass
from typing import Any

from generation.manifest import Manifest
from generation.registry import load_method
from generation.simplification.catalogue import TRAINERS
from generation.training.interface import Progress
from recipes.definitions.workspace import Workspace, logger
from recipes.simplification.corpus import COCHRANE, WIKI, Corpus

MODELS = {"planner": WIKI, "pg-dyn": WIKI, "plan-conbart": WIKI, "led-para": COCHRANE}
_CONTINUED_STEPS = 80


@dataclass(frozen=True)
class Variant:
    method: str
    plan: str = ""

    @property
    def label(self) -> str:
        return f"{self.method}, {self.plan} plan" if self.plan else self.method


VARIANTS = {
    WIKI: [Variant(name, plan) for plan in ("predicted", "oracle") for name in ("pg-dyn", "plan-conbart")],
    COCHRANE: [Variant("led-para")],
}


def train_model(name: str, corpus: Corpus, workspace: Workspace) -> Manifest:
    spec = next(spec for spec in TRAINERS if spec.name == name)
    settings: dict[str, Any] = {}
    if name == "plan-conbart" and workspace.preset == "small":
        settings = {"base_model": str(workspace.model("pg-dyn")), "max_steps": _CONTINUED_STEPS}

    def show(point: Progress) -> None:
        if point.validation_loss is not None or point.step % 10 == 0:
            losses = {"loss": point.train_loss, "validation loss": point.validation_loss}
            shown = "".join(f", {label} {loss:.3f}" for label, loss in losses.items() if loss is not None)
            logger.info("%s: %s, step %d of %d%s", name, point.stage, point.step, point.total_steps, shown)

    config = spec.configure(workspace.preset, **settings)
    return spec.train(config, corpus, workspace.model(name), on_progress=show)


def simplify(variant: Variant, corpus: Corpus, workspace: Workspace) -> list[dict[str, Any]]:
    """The result for each test document."""

    def generate() -> list[dict[str, Any]]:
        settings = {"model": str(workspace.model(variant.method))}
        if variant.plan:
            settings |= {"plan": variant.plan, "planner": str(workspace.model("planner"))}
        method = load_method(variant.method, workspace.preset, task="simplification", **settings)
        # Documents of a length finish together, which keeps the batches full.
        ordered = sorted(corpus.test, key=lambda document: len(document.sentences), reverse=True)
        results = {result.key: result for result in method.generate([one.as_source() for one in ordered])}
        return [asdict(results[document.key]) for document in corpus.test]

    results: list[dict[str, Any]] = workspace.once(
        f"generating/{variant.method}/{variant.plan or 'text'}", generate
    )
    return results

"""Trains every model. The trainer itself resumes a run and skips a finished one."""

from generation.manifest import Manifest
from generation.registry import TRAINERS, get_trainer
from recipes.definitions.corpus import Corpus
from recipes.workspace import Workspace

MODELS = tuple(spec.name for spec in TRAINERS if spec.task == "definition")


def train_model(name: str, corpus: Corpus, workspace: Workspace) -> Manifest:
    spec = get_trainer(name)
    settings = {"base_model": str(workspace.model("bart-sd"))} if name == "pplm" else {}
    return workspace.train(spec, corpus.definitions if spec.data == "definitions" else corpus.style, settings)

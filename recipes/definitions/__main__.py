"""python -m recipes.definitions DATA WORK"""

from collections.abc import Sequence
from pathlib import Path

from generation.errors import GenerationError
from recipes import command_line
from recipes.definitions.corpus import find_files, load_corpus
from recipes.definitions.generating import CONTROLLERS, GENERATORS, HELD_OUT_TERMS, generate
from recipes.definitions.report import write_report
from recipes.definitions.training import MODELS, train_model
from recipes.workspace import Workspace


def run_recipe(data: Path, workspace: Workspace) -> str:
    find_files(data)
    workspace.claim()
    corpus = load_corpus(data, workspace)
    if not (terms := corpus.held_out(HELD_OUT_TERMS)):
        raise GenerationError("No test term has a support document.")
    manifests = [train_model(name, corpus, workspace) for name in MODELS]
    generated = {system.label: generate(system, terms, workspace) for system in (*GENERATORS, *CONTROLLERS)}
    return write_report(corpus, terms, manifests, generated, workspace)


def main(arguments: Sequence[str] | None = None) -> None:
    description = "Train every definition model, run every method on held-out terms and write a report."
    command_line.run("definitions", description, run_recipe, arguments)


if __name__ == "__main__":
    main()

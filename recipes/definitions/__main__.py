"""python -m recipes.definitions DATA WORK"""

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from evalplatform.intake.errors import IntakeError
from generation.errors import GenerationError
from generation.registry import PRESETS
from recipes.definitions.corpus import find_files, load_corpus
from recipes.definitions.generating import CONTROLLERS, GENERATORS, HELD_OUT_TERMS, generate
from recipes.definitions.report import write_report
from recipes.definitions.training import MODELS, train_model
from recipes.definitions.workspace import Workspace, logger


def run_recipe(data: Path, workspace: Workspace) -> Path:
    find_files(data)
    if (earlier := workspace.once("preset", lambda: workspace.preset)) != workspace.preset:
        raise GenerationError(f"'{workspace.root}' holds a run at the {earlier} preset. Name another folder.")
    corpus = load_corpus(data, workspace)
    if not (terms := corpus.held_out(HELD_OUT_TERMS)):
        raise GenerationError("No test term has a support document.")
    manifests = [train_model(name, corpus, workspace) for name in MODELS]
    generated = {system.label: generate(system, terms, workspace) for system in (*GENERATORS, *CONTROLLERS)}
    report = workspace.root / "report.md"
    report.write_text(write_report(corpus, terms, manifests, generated, workspace), encoding="utf-8")
    return report


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m recipes.definitions",
        description="Train every definition model, run every method on held-out terms and write a report. "
        "Run it again to resume.",
    )
    parser.add_argument(
        "data", type=Path, help="the data folder; docs/researchers/definition-results.md has its layout"
    )
    parser.add_argument("work", type=Path, help="where models, outputs and report.md go")
    parser.add_argument("--preset", choices=PRESETS, default="small")
    options = parser.parse_args(arguments)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        print(run_recipe(options.data, Workspace(options.work, options.preset)))
    except (GenerationError, IntakeError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. Run the same command to resume.")


if __name__ == "__main__":
    main()

from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.models import Project
from evalplatform.jobs.models import Job
from evalplatform.modelling.command_line import JobCommand
from evalplatform.modelling.documents.aligning import start_alignment
from evalplatform.modelling.names import find_named
from generation.specs import PRESETS


class Command(JobCommand):
    help = "Align a dataset's references with their documents by sentence embeddings, and label them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dataset", required=True, help="the dataset's name")
        parser.add_argument("--all-outputs", action="store_true", help="align systems' outputs too")
        parser.add_argument("--preset", choices=PRESETS, default="small", help="the sentence embedder")
        super().add_arguments(parser)

    def start(self, project: Project, options: dict[str, Any]) -> Job:
        dataset = find_named(project.datasets.all(), options["dataset"], "dataset")
        return start_alignment(dataset, references_only=not options["all_outputs"], preset=options["preset"])

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evalplatform.accounts.models import Project
from evalplatform.jobs.models import Job
from evalplatform.modelling.command_line import JobCommand
from evalplatform.modelling.definitions import start_support
from evalplatform.modelling.names import find_named


class Command(JobCommand):
    help = "Index abstracts with BM25 and attach the best to each term of a dataset."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "files", nargs="+", type=Path, help="tables, PubTator files, or one abstract a line"
        )
        parser.add_argument("--dataset", required=True, help="the dataset's name")
        parser.add_argument("--column", default="", help="a table's text column; by default the wordiest")
        parser.add_argument("--top", type=int, default=10, help="abstracts for each term; default: 10")
        parser.add_argument("--replace", action="store_true", help="replace existing support documents")
        super().add_arguments(parser)

    def start(self, project: Project, options: dict[str, Any]) -> Job:
        dataset = find_named(project.datasets.all(), options["dataset"], "dataset")
        return start_support(
            dataset,
            options["files"],
            column=options["column"],
            top=options["top"],
            replace=options["replace"],
        )

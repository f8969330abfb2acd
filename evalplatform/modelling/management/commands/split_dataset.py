from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.commands import ProjectCommand, find_project
from evalplatform.modelling.datasets import split_dataset
from evalplatform.modelling.names import find_named


class Command(ProjectCommand):
    help = "Split a dataset's unsplit sources 8/1/1 into train, dev and test, by term or by article."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dataset", required=True, help="the dataset's name")
        parser.add_argument("--seed", type=int, default=0)
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        dataset = find_named(find_project(options["project"]).datasets.all(), options["dataset"], "dataset")
        summary = split_dataset(dataset, options["seed"])
        self.report({"summary": summary}, summary)

from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.models import Project
from evalplatform.jobs.models import Job
from evalplatform.modelling.command_line import JobCommand
from evalplatform.modelling.documents.planners import start_planner_evaluation
from evalplatform.modelling.names import find_named
from generation.data.splits import TEST


class Command(JobCommand):
    help = "Score a trained planner against a dataset's labels, with F1 for each operation."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model", help="the planner's name")
        parser.add_argument("--dataset", required=True, help="the dataset's name")
        parser.add_argument("--split", default=TEST, help='default: test; "" for all documents')
        super().add_arguments(parser)

    def start(self, project: Project, options: dict[str, Any]) -> Job:
        return start_planner_evaluation(
            find_named(project.trained_models.all(), options["model"], "trained model"),
            find_named(project.datasets.all(), options["dataset"], "dataset"),
            options["split"],
        )

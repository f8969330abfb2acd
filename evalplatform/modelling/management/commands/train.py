from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.models import Project
from evalplatform.jobs.models import Job
from evalplatform.modelling import command_line
from evalplatform.modelling.names import find_named
from evalplatform.modelling.training import start_training
from generation.registry import get_trainer


class Command(command_line.JobCommand):
    help = "Train a named model, for later jobs to use."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("trainer", help="`evalplatform methods --trainers` lists them")
        data = parser.add_mutually_exclusive_group(required=True)
        data.add_argument("--dataset", help="the terms or documents that a generator or planner learns from")
        data.add_argument("--corpus", help="the style corpus that a controller learns from")
        parser.add_argument("--name", default="", help="the model's name; by default the trainer's")
        command_line.add_word_list_argument(parser)
        command_line.add_settings_arguments(parser)
        super().add_arguments(parser)

    def start(self, project: Project, options: dict[str, Any]) -> Job:
        spec = get_trainer(options["trainer"])
        return start_training(
            find_named(project.style_corpora.all(), options["corpus"], "style corpus")
            if options["dataset"] is None
            else find_named(project.datasets.all(), options["dataset"], "dataset"),
            spec.name,
            preset=options["preset"],
            settings=command_line.parse_settings(spec, options["set"]),
            name=options["name"],
            word_lists=command_line.find_word_lists(project, options["word_list"]),
        )

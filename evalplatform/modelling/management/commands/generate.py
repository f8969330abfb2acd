from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.models import Project
from evalplatform.jobs.models import Job
from evalplatform.modelling.command_line import JobCommand, add_settings_arguments, parse_settings
from evalplatform.modelling.generating import TASK_OF_KIND, Selection, start_generation
from evalplatform.modelling.names import find_named
from generation.registry import get_method


class Command(JobCommand):
    help = "Run a method over a dataset, and store its outputs as a system."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("method", help="`evalplatform methods` lists them")
        parser.add_argument("--dataset", required=True, help="the dataset's name")
        parser.add_argument("--name", default="", help="the system's name; by default the method's")
        parser.add_argument("--split", default="", help="only this split, such as test")
        parser.add_argument("--limit", type=int, help="only a seeded sample of this many sources")
        parser.add_argument("--sample-seed", type=int, default=0, help="the seed of that sample")
        parser.add_argument(
            "--supported-only", action="store_true", help="only terms with a support document"
        )
        add_settings_arguments(parser)
        super().add_arguments(parser)

    def start(self, project: Project, options: dict[str, Any]) -> Job:
        dataset = find_named(project.datasets.all(), options["dataset"], "dataset")
        spec = get_method(options["method"], TASK_OF_KIND[dataset.kind])
        return start_generation(
            dataset,
            spec.name,
            preset=options["preset"],
            settings=parse_settings(spec, options["set"]),
            name=options["name"],
            selection=Selection(
                options["split"], options["limit"], options["supported_only"], options["sample_seed"]
            ),
        )

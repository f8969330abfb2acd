from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evalplatform.accounts.models import Project
from evalplatform.jobs.models import Job
from evalplatform.modelling.command_line import JobCommand
from evalplatform.modelling.style import start_style_import


class Command(JobCommand):
    help = "Import a style corpus: technical text on one side, and text for lay readers on the other."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="what to call the corpus")
        for side in ("--journal", "--news"):
            parser.add_argument(
                side,
                required=True,
                action="extend",
                nargs="+",
                type=Path,
                help="tables, or one document a line",
            )
        parser.add_argument("--column", default="", help="a table's text column; by default the wordiest")
        parser.add_argument("--seed", type=int, default=0, help="the seed of the split")
        super().add_arguments(parser)

    def start(self, project: Project, options: dict[str, Any]) -> Job:
        given = {name: options[name] for name in ("name", "journal", "news", "column", "seed")}
        return start_style_import(project, **given)

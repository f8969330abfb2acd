from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.models import Project
from evalplatform.corpus.models import System
from evalplatform.jobs.models import Job
from evalplatform.modelling import command_line
from evalplatform.modelling.names import find_named
from evalplatform.modelling.scoring import start_scoring, systems_with_outputs
from generation.metrics.base import PRESETS


class Command(command_line.JobCommand):
    help = "Score a dataset's stored outputs. `evalplatform score_tables` then prints the tables."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dataset", required=True, help="the dataset's name")
        parser.add_argument("--system", action="append", default=[], help="by default all but the references")
        parser.add_argument("--metric", action="append", default=[], help="by default the task's usual ones")
        parser.add_argument("--split", default="", help="only this split, such as test")
        parser.add_argument("--preset", choices=PRESETS, default="small", help="the scoring models")
        parser.add_argument(
            "--level",
            choices=["corpus", "document"],
            help="pool SARI, BLEU and FKGL, or average them (the default for documents)",
        )
        parser.add_argument(
            "--corpus", help="a style corpus, for the journal-minus-news row and the AVL stand-in"
        )
        command_line.add_word_list_argument(parser)
        super().add_arguments(parser)

    def start(self, project: Project, options: dict[str, Any]) -> Job:
        dataset = find_named(project.datasets.all(), options["dataset"], "dataset")
        offered = systems_with_outputs(dataset)
        systems: list[System] = []
        for name in dict.fromkeys(options["system"]):
            systems += offered.filter(name=find_named(offered, name, "system").name)
        return start_scoring(
            dataset,
            systems=systems,
            metrics=options["metric"],
            split=options["split"],
            preset=options["preset"],
            level=options["level"],
            word_lists=command_line.find_word_lists(project, options["word_list"]),
            corpus=options["corpus"]
            and find_named(project.style_corpora.all(), options["corpus"], "style corpus"),
        )

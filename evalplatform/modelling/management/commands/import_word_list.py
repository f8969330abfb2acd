from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evalplatform.accounts.commands import ProjectCommand, find_project
from evalplatform.modelling.models import WordList
from evalplatform.modelling.style import import_word_list


class Command(ProjectCommand):
    help = "Store a list of academic or common words for the complexity measures."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=WordList.Kind.values)
        parser.add_argument("file", type=Path, help="one word a line, a table with the column word, or JSON")
        parser.add_argument("--name", default="", help="by default the file's name")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        stored = import_word_list(
            find_project(options["project"]), options["kind"], options["file"], options["name"]
        )
        count = len(stored.words)
        self.report(
            {"name": stored.name, "kind": stored.kind, "words": count},
            f"{stored.name} holds {count:,} words.",
        )

from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.commands import ProjectCommand, find_project
from evalplatform.errors import Refusal
from evalplatform.operations.erasure import erase_participant, find_participant


class Command(ProjectCommand):
    help = "Delete one participant's id, demographics and answers from a project, for good."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("who", help="their id, pseudonym or completion code")
        parser.add_argument("--yes", action="store_true", help="really do it")

    def handle(self, *args: Any, who: str, **options: Any) -> None:
        participant = find_participant(find_project(options["project"]), who)
        if not options["yes"]:
            studies = ", ".join(participant.enrolments.values_list("study__name", flat=True)) or "no study"
            raise Refusal(
                f"This erases {participant} (in {studies}) and cannot be undone. Add --yes to do it."
            )
        deleted = erase_participant(participant)
        self.report({"ratings": deleted}, f"The participant is erased. Ratings deleted: {deleted:,}.")

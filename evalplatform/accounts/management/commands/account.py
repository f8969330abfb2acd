from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.models import User
from evalplatform.accounts.resets import make_reset_link
from evalplatform.web.commands import InstallationCommand


class Command(InstallationCommand):
    help = "List the accounts, or make a link with which someone resets their password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", nargs="?", default="list", choices=["list", "reset"])
        parser.add_argument("username", nargs="?", default="", help="for reset: whose password")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "reset":
            link = make_reset_link(options["username"])
            self.report({"link": link}, link)
            return
        accounts = list(User.objects.order_by("username").values("username", "is_superuser", "is_active"))
        lines = [
            each["username"] + ("  (the server's admin)" if each["is_superuser"] else "") for each in accounts
        ]
        self.report(
            accounts, "\n".join(lines) or "No accounts yet. Make one with `evalplatform createsuperuser`."
        )

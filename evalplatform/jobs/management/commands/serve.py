from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from evalplatform.accounts.models import User
from evalplatform.jobs import supervisor
from evalplatform.web.commands import check_before_starting, refuse_newer_database


class Command(BaseCommand):
    help = "Migrate, then run the web server and a worker for each queue."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument("--host", default=supervisor.HOST, help=f"default: {supervisor.HOST}")
        parser.add_argument("--no-workers", action="store_true", help="run the web server alone")

    def handle(self, *args: Any, **options: Any) -> None:
        host, port = options["host"], options["port"]
        supervisor.require_free_port(host, port)
        check_before_starting()
        if host not in {supervisor.HOST, "localhost"} and not settings.PUBLIC_URL:
            self.stderr.write("Set EVALPLATFORM_URL, or requests from other machines will be refused.")
        refuse_newer_database(MigrationExecutor(connection))
        call_command("migrate", verbosity=0)
        greeting = self.prepare()
        connection.close()

        def announce() -> None:
            address = settings.PUBLIC_URL or f"http://{host}:{port}"
            self.stdout.write(f"\nevalplatform is running at {address}/\n{greeting}Stop it with Ctrl-C.\n\n")
            self.stdout.flush()

        workers = [] if options["no_workers"] else supervisor.worker_commands()
        is_up = partial(supervisor.is_listening, supervisor.HOST if host == "0.0.0.0" else host, port)
        supervisor.supervise([supervisor.web_command(host, port), *workers], is_up, announce)

    def prepare(self) -> str:
        """Runs before the server starts, and returns lines to print once it has."""
        if User.objects.exists():
            return ""
        return "It has no accounts yet. Make the first with `evalplatform createsuperuser`.\n"

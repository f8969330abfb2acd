"""The base of commands that work on an installation's data."""

import json
from typing import Any

from django.core.management import BaseCommand, call_command
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from evalplatform.errors import Refusal


class InstallationCommand(BaseCommand):
    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        executor = MigrationExecutor(connection)
        if not executor.loader.applied_migrations:
            call_command("migrate", verbosity=0, skip_checks=True)
        elif executor.migration_plan(executor.loader.graph.leaf_nodes()):
            raise Refusal("The database is from an older version. Run `evalplatform migrate` first.")
        self.as_json = options.get("json", False)
        return super().execute(*args, **options)

    def report(self, data: Any, text: str) -> None:
        """Print `data` when --json was given, and `text` otherwise."""
        self.stdout.write(json.dumps(data, cls=DjangoJSONEncoder) if self.as_json else text)

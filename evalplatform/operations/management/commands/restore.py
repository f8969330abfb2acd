from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evalplatform.operations.backups.restoring import restore_backup
from evalplatform.web.commands import InstallationCommand


class Command(InstallationCommand):
    help = "Fill an empty installation from a backup, on SQLite or PostgreSQL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a file that `evalplatform backup` wrote")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def prepare_database(self) -> None:
        """Nothing: the backup says which migrations its tables need."""

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        manifest, notes = restore_backup(path)
        text = f"Restored the state of {manifest.created_at:%Y-%m-%d %H:%M} UTC ({manifest.summary})."
        self.report({"rows": manifest.rows, "notes": notes}, "\n".join([text, *notes]))

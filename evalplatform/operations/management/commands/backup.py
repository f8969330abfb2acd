from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import timezone

from evalplatform.operations.backups.writing import write_backup
from evalplatform.web.commands import InstallationCommand


class Command(InstallationCommand):
    help = "Write the database and all stored files to one zip file. It is safe during a live study."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path",
            nargs="?",
            type=Path,
            default=Path(),
            help="a new file, or a folder for one (default: here)",
        )
        parser.add_argument("--no-files", action="store_true", help="leave out trained models and uploads")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def prepare_database(self) -> None:
        """Nothing: a backup leaves the database as it is, also one from an older version."""

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        if path.is_dir():
            path /= f"evalplatform-{timezone.now():%Y%m%d-%H%M%S}.zip"
        manifest = write_backup(path, with_files=not options["no_files"])
        self.report({"path": str(path), "rows": manifest.rows}, f"Wrote {path} ({manifest.summary}).")

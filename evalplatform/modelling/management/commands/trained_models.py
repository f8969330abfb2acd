from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.commands import ProjectCommand, find_project
from evalplatform.modelling.names import find_named
from evalplatform.modelling.training import delete_model


class Command(ProjectCommand):
    help = "List a project's trained models, with their manifests under --json."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--delete", metavar="NAME", help="delete this model and its files first")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        models = find_project(options["project"]).trained_models.select_related("job")
        if options["delete"]:
            delete_model(find_named(models, options["delete"], "trained model"))
        rows = [
            {
                "name": model.name,
                "trainer": model.trainer,
                "state": "ready" if model.is_ready else "training" if model.is_training else "unfinished",
                "folder": str(model.folder),
                "manifest": model.manifest,
            }
            for model in models.all()
        ]
        lines = [f"{row['name']:24} {row['trainer']:16} {row['state']:11} {row['folder']}" for row in rows]
        self.report(rows, "\n".join(lines) or "No model has been trained yet.")

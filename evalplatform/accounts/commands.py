from argparse import ArgumentParser

from evalplatform.accounts.models import Project
from evalplatform.errors import Refusal
from evalplatform.web.commands import InstallationCommand


class ProjectCommand(InstallationCommand):
    """A command that takes --project and --json."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--project", help="the project's short name; needed when there are several")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")


def find_project(slug: str | None) -> Project:
    projects = {project.slug: project for project in Project.objects.all()}
    if not projects:
        raise Refusal("There is no project yet. Make one with `evalplatform project create NAME`.")
    if slug is None and len(projects) == 1:
        return next(iter(projects.values()))
    if slug is None or slug not in projects:
        cause = "Name a project with --project" if slug is None else f"There is no project {slug!r}"
        raise Refusal(f"{cause}. The projects are: {', '.join(projects)}.")
    return projects[slug]

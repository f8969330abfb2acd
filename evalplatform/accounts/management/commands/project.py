from argparse import ArgumentParser
from typing import Any

from django.urls import reverse

from evalplatform.accounts.actions import create_project, invite
from evalplatform.accounts.commands import ProjectCommand, find_project
from evalplatform.accounts.models import Project, Role
from evalplatform.web.pages import public_url


class Command(ProjectCommand):
    help = "List the projects, create one, or make an invitation link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("action", nargs="?", default="list", choices=["list", "create", "invite"])
        parser.add_argument("name", nargs="?", default="", help="for create: the new project's name")
        parser.add_argument("--role", choices=Role.values, default=Role.ANNOTATOR, help="for invite")
        parser.add_argument(
            "--places", type=int, default=1, help="for invite: how many people may use the link"
        )

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "create":
            project = create_project(options["name"])
            self.report({"slug": project.slug, "name": project.name}, f"Created the project {project.slug}.")
        elif action == "invite":
            token = invite(find_project(options["project"]), options["role"], options["places"])
            link = public_url(reverse("accounts:invitation", args=[token]))
            self.report({"link": link}, link)
        else:
            projects = list(Project.objects.values("slug", "name"))
            lines = [f"{each['slug']}  {each['name']}" for each in projects]
            self.report(projects, "\n".join(lines) or "No projects yet.")

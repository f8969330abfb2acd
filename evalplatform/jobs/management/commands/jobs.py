from argparse import ArgumentParser
from typing import Any

from evalplatform.accounts.commands import ProjectCommand, find_project
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import cancel_job, retry_job
from evalplatform.jobs.following import follow_job
from evalplatform.jobs.models import Job

FIELDS = ("id", "kind", "title", "state", "progress", "total", "error", "result")


class Command(ProjectCommand):
    help = "List a project's jobs, or show, follow, cancel or retry one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        actions = ["list", "show", "follow", "cancel", "retry"]
        parser.add_argument("action", nargs="?", default="list", choices=actions)
        parser.add_argument("id", nargs="?", type=int, help="the job's number")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        jobs = find_project(options["project"]).jobs
        if action == "list":
            self.report(list(jobs.values(*FIELDS)), "\n".join(map(_line, jobs.all())) or "No jobs yet.")
            return
        job = jobs.filter(pk=options["id"]).first()
        if job is None:
            raise Refusal(f"Name one of this project's jobs by its number: `evalplatform jobs {action} 1`.")
        if action == "cancel":
            cancel_job(job)
        if action == "retry":
            retry_job(job)
        if action in {"follow", "retry"}:
            follow_job(job)
        log = list(job.log.values_list("text", flat=True))
        self.report(
            {name: getattr(job, name) for name in FIELDS} | {"log": log}, "\n".join([_line(job), *log])
        )


def _line(job: Job) -> str:
    return f"{job.pk:>5}  {job.state:<9}  {job.progress}/{job.total}  {job.title}"

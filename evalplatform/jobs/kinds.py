"""The kinds of job. An app declares its own in a module named `job_kinds`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evalplatform.jobs.models import Job, Queue
from evalplatform.jobs.run import JobRun

Handler = Callable[[JobRun], dict[str, Any] | None]
Panel = Callable[[Job], tuple[str, dict[str, Any]]]


@dataclass(frozen=True)
class JobKind:
    handler: Handler
    queue: Queue
    panel: Panel | None


KINDS: dict[str, JobKind] = {}


def job_kind(name: str, queue: Queue = Queue.CPU, panel: Panel | None = None) -> Callable[[Handler], Handler]:
    """Register a handler. It may be run again after a crash, and must then skip what it has stored.

    What it returns is added to the job's result. `panel` gives a template and its context for the job's page.
    """

    def register(handler: Handler) -> Handler:
        KINDS[name] = JobKind(handler, queue, panel)
        return handler

    return register

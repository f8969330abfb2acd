"""The workers, queues and failed jobs of the whole server."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from evalplatform.jobs.models import Job, Queue, Worker
from evalplatform.jobs.recovery import live_workers


@dataclass
class QueueStatus:
    name: str
    workers: int
    waiting: int
    running: int


@dataclass
class WorkerStatus:
    name: str
    queues: list[str]
    heartbeat: datetime
    is_alive: bool


def queue_statuses() -> list[QueueStatus]:
    workers = Counter(live_workers().values_list("queue", flat=True))
    jobs = Counter(active_jobs().values_list("queue", "state"))
    return [
        QueueStatus(name, workers[name], jobs[name, Job.State.QUEUED], jobs[name, Job.State.RUNNING])
        for name in Queue.values
    ]


def worker_statuses() -> list[WorkerStatus]:
    alive = set(live_workers().values_list("name", flat=True))
    found: dict[str, WorkerStatus] = {}
    for row in Worker.objects.order_by("name", "queue"):
        found.setdefault(row.name, WorkerStatus(row.name, [], row.heartbeat, row.name in alive))
        found[row.name].queues.append(row.queue)
    return sorted(found.values(), key=lambda worker: not worker.is_alive)


def active_jobs() -> QuerySet[Job]:
    return _jobs().filter(state__in=[Job.State.QUEUED, Job.State.RUNNING]).order_by("-state", "pk")


def failed_jobs() -> QuerySet[Job]:
    return _jobs().filter(state=Job.State.FAILED).order_by("-finished_at", "-pk")


def _jobs() -> QuerySet[Job]:
    return Job.objects.select_related("project").defer("params", "result")

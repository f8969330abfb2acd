import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from evalplatform.accounts.models import Project, User
from evalplatform.errors import Refusal
from evalplatform.jobs.kinds import KINDS
from evalplatform.jobs.models import Job, LogLine

logger = logging.getLogger(__name__)

TASK_NAME = "evalplatform.run_job"


def start_job(
    project: Project, kind: str, params: dict[str, Any], *, title: str, user: User | None = None
) -> Job:
    job = Job.objects.create(
        project=project, kind=kind, params=params, title=title[:300], queue=KINDS[kind].queue, created_by=user
    )
    send_on_commit(job)
    return job


def cancel_job(job: Job) -> None:
    row = Job.objects.filter(pk=job.pk)
    stopped = row.filter(state=Job.State.QUEUED).update(state=Job.State.CANCELLED, finished_at=timezone.now())
    if not stopped and not row.filter(state=Job.State.RUNNING).update(cancel_requested=True):
        raise Refusal("This job has already ended.")
    job.refresh_from_db()


@transaction.atomic
def retry_job(job: Job) -> None:
    """Queue the job again. It keeps what it has stored, and does the rest."""
    ended = Job.objects.filter(pk=job.pk, state__in=[Job.State.FAILED, Job.State.CANCELLED])
    if not ended.update(
        state=Job.State.QUEUED,
        losses=0,
        cancel_requested=False,
        error="",
        finished_at=None,
        sent_at=timezone.now(),
    ):
        raise Refusal("Only a failed or cancelled job can be retried.")
    LogLine.objects.create(job=job, text="Queued again.")
    job.refresh_from_db()
    send_on_commit(job)


def send_on_commit(job: Job) -> None:
    transaction.on_commit(partial(_send, job.pk, job.queue))


def connect_to_broker() -> Any:
    """A connection that gives up quickly, since a page may be waiting."""
    # Celery is slow to import, and most commands never send.
    from evalplatform.celery import app

    options = {"max_retries": 0}
    if settings.CELERY_BROKER_URL.startswith("redis"):
        options |= {"socket_connect_timeout": 2, "socket_timeout": 2}
    return app.connection_for_write(connect_timeout=2, transport_options=options)


def declare_queues(queues: Iterable[str]) -> None:
    """On a new SQLite broker, Celery would crash a worker whose queue another was making just then."""
    if not settings.CELERY_BROKER_URL.startswith("sqla+"):
        return
    from sqlalchemy.exc import IntegrityError, OperationalError

    for queue in queues:
        # Each of the two tables, and the queue's row, can be lost to a rival once.
        for _ in range(4):
            with suppress(IntegrityError, OperationalError), connect_to_broker() as broker:
                broker.channel().queue_declare(queue)
                break


def _send(job_id: int, queue: str) -> None:
    from evalplatform.celery import app

    try:
        with connect_to_broker() as broker:
            app.send_task(TASK_NAME, args=[job_id], queue=queue, connection=broker)
    except Exception as error:
        logger.warning("Job %s was not sent (%s). A worker will find it in the database.", job_id, error)

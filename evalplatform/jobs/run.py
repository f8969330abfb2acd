"""A handler's view of the job that it is running."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from evalplatform.jobs.models import Job, LogLine

PROGRESS_EVERY_SECONDS = 0.5


class Interrupted(BaseException):
    """Not an Exception, so that a handler which survives one bad input does not swallow it."""


class Cancelled(Interrupted):
    pass


class Superseded(Interrupted):
    """The job was given to another worker."""


class Stopped(SystemExit):
    """The worker was told to stop. Any other SystemExit comes from the job itself."""


def storable(text: str) -> str:
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


class JobRun:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.params: dict[str, Any] = job.params
        self._reported_at = float("-inf")

    def own_row(self) -> QuerySet[Job]:
        """The job's row, for as long as this attempt is the current one."""
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=Job.State.RUNNING)

    def beat(self) -> bool:
        return bool(self.own_row().update(heartbeat=Now()))

    def log(self, text: str) -> None:
        LogLine.objects.create(job=self.job, text=storable(text))

    def check_cancelled(self) -> None:
        requested = self.own_row().values_list("cancel_requested", flat=True).first()
        if requested is None:
            raise Superseded
        if requested:
            raise Cancelled

    def progress(self, done: int, total: int, stage: str = "") -> None:
        """Report progress and stop here if the job was cancelled. Cheap enough to call in a loop."""
        due = time.monotonic() - self._reported_at >= PROGRESS_EVERY_SECONDS
        if due or done >= total or stage[:200] != self.job.stage:
            self._reported_at, self.job.stage = time.monotonic(), stage[:200]
            self.own_row().update(progress=done, total=total, stage=self.job.stage)
            self.check_cancelled()

    @contextmanager
    def chunk(self) -> Iterator[None]:
        """A transaction that only the current attempt can enter. Keep slow work outside it."""
        with transaction.atomic():
            if not self.beat():
                raise Superseded
            yield
            self.beat()

    def save_result(self, **values: Any) -> None:
        """Add to the job's result while it runs, for its page or for a later attempt."""
        self.job.result = {**self.job.result, **values}
        if not self.own_row().update(result=self.job.result):
            raise Superseded

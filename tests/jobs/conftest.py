import pytest

from evalplatform.jobs import actions
from evalplatform.jobs.kinds import KINDS, JobKind
from evalplatform.jobs.models import Queue


@pytest.fixture
def job_of(project, monkeypatch):
    """Call it with a handler to queue a job that runs it."""

    def queue(handler, queue=Queue.CPU):
        monkeypatch.setitem(KINDS, "test", JobKind(handler, queue, None))
        return actions.start_job(project, "test", {}, title="A test job")

    return queue


@pytest.fixture
def sent(monkeypatch):
    """The ids of the jobs whose messages were sent. It needs real commits."""
    ids = []
    monkeypatch.setattr(actions, "_send", lambda job_id, queue: ids.append(job_id))
    return ids

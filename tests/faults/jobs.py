"""Sending and watching the jobs that real workers run."""

from datetime import timedelta

from django.utils import timezone
from kombu import Connection

from evalplatform.celery import app
from evalplatform.jobs.actions import TASK_NAME
from evalplatform.jobs.models import Job
from evalplatform.modelling.generating import start_generation
from tests.factories import make_corpus
from tests.installation import wait_until

TERMS = [f"term {number}" for number in range(5)]


def queue_generation(project, name="remote"):
    """The message goes to this process's own broker, so the site hears nothing until `deliver`."""
    dataset, _ = make_corpus(project, len(TERMS), systems=())
    settings = {"model": "stand-in", "requests_per_minute": 60_000, "timeout_seconds": 600}
    return start_generation(dataset, "remote", settings=settings, name=name)


def deliver(site, job):
    with Connection(site.environment["BROKER_URL"]) as broker:
        app.send_task(TASK_NAME, args=[job.pk], queue=job.queue, connection=broker)


def let_it_go_stale(job):
    Job.objects.filter(pk=job.pk).update(heartbeat=timezone.now() - timedelta(hours=1))


def ended(job):
    wait_until(lambda: job.refresh_from_db() or not job.is_active, f"the end of {job}")
    return job

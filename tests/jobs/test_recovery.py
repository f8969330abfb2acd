from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.utils import timezone

from evalplatform.jobs import recovery
from evalplatform.jobs.actions import cancel_job
from evalplatform.jobs.models import Job, Worker
from evalplatform.jobs.recovery import report_alive, requeue_stale_jobs, resend_waiting_jobs
from evalplatform.jobs.runner import claim_job


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


def fall_silent(job, seconds=91):
    claim_job(job.pk)
    Job.objects.update(heartbeat=ago(seconds))
    requeue_stale_jobs()
    job.refresh_from_db()
    return job.state


def test_a_message_is_sent_only_once_its_job_is_committed(transactional_db, job_of, sent):
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        job_of(print)
        raise ZeroDivisionError
    with transaction.atomic():
        job = job_of(print)
        assert sent == []
    assert sent == [job.pk]


def test_a_job_with_a_heartbeat_is_left_alone(job_of):
    assert fall_silent(job_of(print), seconds=80) == "running"


def test_a_silent_job_is_sent_again_twice_and_then_fails(transactional_db, job_of, sent):
    job = job_of(print)
    assert [fall_silent(job) for _ in range(3)] == ["queued", "queued", "failed"]
    assert sent == [job.pk] * 3
    assert "died 3 times" in job.error


def test_a_silent_job_that_was_to_be_cancelled_is(job_of):
    job = job_of(print)
    claim_job(job.pk)
    cancel_job(job)
    assert fall_silent(job) == "cancelled"


def test_a_worker_whose_clock_is_ahead_takes_nobodys_job(job_of, monkeypatch):
    job, wrong_time = claim_job(job_of(print).pk), ago(-3600)
    monkeypatch.setattr(timezone, "now", lambda: wrong_time)
    requeue_stale_jobs()
    job.refresh_from_db()
    assert job.state == "running"


def test_after_a_machine_wakes_its_workers_get_time_to_beat_again(job_of, monkeypatch):
    clock = SimpleNamespace(time=lambda: 0)
    monkeypatch.setattr(recovery, "time", clock)
    lookout, states = recovery.Lookout(), []
    claim_job(job_of(print).pk)
    Job.objects.update(heartbeat=ago(3600))
    for second in (3600, 3625, 3630):
        clock.time = lambda second=second: second
        lookout.look()
        states.append(Job.objects.get().state)
    assert states == ["running", "running", "queued"]


def test_an_idle_worker_sends_again_what_has_waited_on_its_own_queues(transactional_db, job_of, sent):
    lost, elsewhere = job_of(print), job_of(print, queue="gpu")
    Job.objects.update(sent_at=ago(11))
    fresh = job_of(print)
    for _ in range(2):
        resend_waiting_jobs(["cpu"])
    assert sent == [lost.pk, elsewhere.pk, fresh.pk, lost.pk]


@pytest.mark.parametrize("page", ["", "{}/"])
def test_the_pages_say_when_no_worker_serves_the_jobs_queue(job_of, client_of, researcher, page):
    address = "/p/plain-words/jobs/" + page.format(job_of(print, queue="gpu").pk)

    def is_warned():
        return "evalplatform worker --queue gpu" in client_of(researcher).get(address).text

    report_alive("1@here", ["cpu"])
    assert is_warned()
    report_alive("2@here", ["gpu"])
    assert not is_warned()
    Worker.objects.update(heartbeat=ago(31))
    assert is_warned()


def test_the_page_cancels_and_retries(job_of, client_of, researcher):
    job, client = job_of(print), client_of(researcher)
    assert client.post(f"{job.get_absolute_url()}cancel/", follow=True).context["job"].state == "cancelled"
    assert client.post(f"{job.get_absolute_url()}retry/", follow=True).context["job"].state == "queued"
    assert "Only a failed" in client.post(f"{job.get_absolute_url()}retry/", follow=True).text

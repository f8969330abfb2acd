"""Whatever happens to workers and brokers, a job ends with each output exactly once."""

import os
import signal
import sqlite3
from contextlib import closing

import psycopg
import pytest
from django.db import connection, transaction

from evalplatform.corpus.models import Output
from evalplatform.jobs.actions import retry_job
from evalplatform.jobs.models import Worker
from tests.faults.endpoint import Endpoint
from tests.faults.jobs import TERMS, deliver, ended, let_it_go_stale, queue_generation
from tests.installation import wait_until


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server


@pytest.fixture
def site(site, endpoint):
    site.environment |= {"GENERATION_REMOTE_URL": endpoint.url, "no_proxy": "127.0.0.1"}
    return site


def outputs(name="remote"):
    return list(Output.objects.filter(system__name=name).order_by("source").values_list("text", flat=True))


def replies(asked_again=None):
    return [f"Reply {2 if term == asked_again else 1} on {term}." for term in TERMS]


@pytest.mark.parametrize(("how", "losses"), [("kill", 1), ("stop", 0)])
def test_the_next_worker_goes_on_where_one_was_ended(project, site, endpoint, how, losses):
    endpoint.hold("term 2")
    job, worker = queue_generation(project), site.worker()
    deliver(site, job)
    endpoint.wait_until_holding()
    getattr(worker, how)()
    assert outputs() == replies()[:2]
    let_it_go_stale(job)
    site.worker()

    assert (ended(job).state, job.losses) == ("done", losses)
    assert outputs() == replies(asked_again="term 2")
    assert endpoint.asked.total() == len(TERMS) + 1


def test_two_workers_that_get_every_message_twice_do_the_work_once(project, site, endpoint):
    # So long that no lost message is sent again: these jobs arrive through the broker or not at all.
    site.environment["EVALPLATFORM_JOB_STALE_SECONDS"] = 9000
    endpoint.hold("term 2")
    workers = [site.worker(), site.worker()]
    first, second = queue_generation(project), queue_generation(project, "second")
    deliver(site, first)
    endpoint.wait_until_holding()
    # A busy worker may have reserved a message, so one more than it can hold.
    for job in (first, first, second, second):
        deliver(site, job)
    assert ended(second).state == "done"
    endpoint.release()
    assert ended(first).state == "done"

    assert (first.attempt, second.attempt) == (1, 1)
    assert set(endpoint.asked.values()) == {2}
    assert len(outputs()) == len(outputs("second")) == len(TERMS)
    assert [worker.stop() for worker in workers] == [0, 0]


def test_a_frozen_worker_that_wakes_after_its_job_went_to_another_stores_nothing(project, site, endpoint):
    endpoint.hold("term 2")
    job, frozen = queue_generation(project), site.worker()
    endpoint.wait_until_holding()
    # Under these locks, so that the worker is not frozen while it holds one of them.
    with transaction.atomic():
        list(Worker.objects.select_for_update())
        os.kill(frozen.pid, signal.SIGSTOP)
        os.waitpid(frozen.pid, os.WUNTRACED)
    let_it_go_stale(job)
    site.worker()
    assert ended(job).state == "done"
    endpoint.release()
    os.kill(frozen.pid, signal.SIGCONT)

    wait_until(lambda: "was given to another worker" in frozen.log, "the first worker to notice")
    assert outputs() == replies(asked_again="term 2")
    assert job.log.filter(text="Done.").count() == 1


def test_a_broker_that_restarts_empty_loses_no_job(project, site, redis, endpoint):
    running = queue_generation(project)
    endpoint.hold("term 2")
    site.worker()
    endpoint.wait_until_holding()
    waiting = queue_generation(project, "waiting")
    deliver(site, waiting)
    if redis:
        redis.restart()
    else:
        with closing(sqlite3.connect(site.folder / "broker.sqlite3", timeout=60)) as broker, broker:
            assert broker.execute("DELETE FROM kombu_message").rowcount
    endpoint.release()

    assert (ended(running).state, ended(waiting).state) == ("done", "done")
    assert outputs() == replies()
    assert outputs("waiting") == [f"Reply 2 on {term}." for term in TERMS]


def test_a_job_that_always_kills_its_worker_fails_and_the_server_goes_on(project, site, endpoint):
    job, killed = queue_generation(project), []

    def kill_the_worker(term):
        if term == "term 2":
            names = Worker.objects.filter(queue="cpu").values_list("name", flat=True)
            [pid] = {int(name.partition("@")[0]) for name in names} - set(killed)
            assert os.getpgid(pid) == server.pid
            os.kill(pid, signal.SIGKILL)
            killed.append(pid)
            let_it_go_stale(job)
            connection.close()

    endpoint.on_request = kill_the_worker
    server = site.start("serve", f"--port={site.port}")
    assert (ended(job).state, len(killed)) == ("failed", 3)
    assert "The worker died 3 times" in job.error
    assert outputs() == replies()[:2]

    endpoint.on_request = lambda term: None
    retry_job(job)
    assert (ended(job).state, len(outputs())) == ("done", len(TERMS))


@pytest.mark.once
def test_a_worker_outlives_a_crash_of_the_database(project, move_to_postgresql, endpoint):
    job = queue_generation(project)
    site, database = move_to_postgresql()
    site.environment |= {"GENERATION_REMOTE_URL": endpoint.url, "no_proxy": "127.0.0.1"}

    def query(sql):
        with psycopg.connect(database.url) as moved:
            return moved.execute(sql).fetchall()

    # A restore cancels unfinished jobs.
    query("UPDATE jobs_job SET state = 'queued' RETURNING id")
    endpoint.hold("term 2")
    worker = site.worker()
    endpoint.wait_until_holding()
    database.stop()
    endpoint.release()
    wait_until(lambda: f"Job {job.pk} lost the database" in worker.log, "the worker to notice")
    database.start()
    query("UPDATE jobs_job SET heartbeat = now() - interval '1 hour' RETURNING id")

    wait_until(lambda: query("SELECT 1 FROM jobs_job WHERE state = 'done'"), "the job")
    assert query("SELECT text FROM corpus_output ORDER BY source_id") == [(x,) for x in replies("term 2")]

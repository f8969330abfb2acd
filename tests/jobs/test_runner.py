import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from django.db import connection, transaction

from evalplatform.corpus.models import System
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import cancel_job, retry_job
from evalplatform.jobs.following import follow_job
from evalplatform.jobs.models import Job
from evalplatform.jobs.run import Stopped
from evalplatform.jobs.runner import claim_job, run_job


def ran(job):
    run_job(job.pk)
    job.refresh_from_db()
    return job


def raising(error):
    def handler(run):
        raise error

    return handler


def test_a_job_keeps_what_it_saved_and_what_it_returned(job_of):
    def handler(run):
        run.progress(1, 4, "Counting")
        run.save_result(early=1)
        run.log("Half\0way.")
        return {"late": 2}

    job = ran(job_of(handler))
    assert (job.state, job.result, job.progress, job.stage) == ("done", {"early": 1, "late": 2}, 4, "")
    assert [line.text for line in job.log.all()] == ["Half\ufffdway.", "Done."]


def test_a_repeated_message_runs_nothing(job_of):
    runs = []
    job = job_of(runs.append)
    assert (ran(ran(job)).attempt, len(runs)) == (1, 1)


def test_of_eight_workers_one_claims_the_job(transactional_db, job_of, sent):
    job, start = job_of(print), Barrier(8)

    def claim(_):
        start.wait()
        try:
            return claim_job(job.pk) is not None
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(claim, range(8))) == 1


def test_a_worker_whose_job_went_to_another_can_write_nothing(job_of, project):
    def handler(run):
        Job.objects.update(state="queued")
        claim_job(run.job.pk)
        with run.chunk():
            project.systems.create(name="Late")

    job = ran(job_of(handler))
    assert (job.state, job.attempt, System.objects.count()) == ("running", 2, 0)


def test_a_chunk_that_fails_leaves_nothing_and_earlier_chunks_stay(job_of, project):
    def handler(run):
        for name in ("First", "Second"):
            with run.chunk():
                project.systems.create(name=name)
                if name == "Second":
                    raise Refusal("The second is bad.")

    job = ran(job_of(handler))
    assert (job.state, job.error) == ("failed", "The second is bad.")
    assert [system.name for system in System.objects.all()] == ["First"]


def test_an_unexpected_error_is_named_and_logged(job_of, caplog):
    assert ran(job_of(raising(KeyError("x")))).error == "Unexpected KeyError: 'x'"
    assert "Traceback" in caplog.text


def test_a_result_that_cannot_be_stored_fails_the_job(job_of):
    assert ran(job_of(lambda run: {"odd": object()})).state == "failed"


def test_a_kind_that_the_worker_does_not_know_fails_clearly(project):
    assert "Is it up to date?" in ran(project.jobs.create(kind="future", queue="cpu")).error


def test_a_waiting_job_is_cancelled_at_once(job_of):
    job = job_of(raising(AssertionError()))
    cancel_job(job)
    assert (ran(job).state, job.attempt) == ("cancelled", 0)
    with pytest.raises(Refusal, match="already ended"):
        cancel_job(job)


def test_a_running_job_stops_at_its_next_report_and_a_retry_goes_on(job_of):
    def handler(run):
        if run.job.attempt == 1:
            run.save_result(first=True)
            cancel_job(Job.objects.get())
        run.progress(1, 2)
        return {"second": True}

    job = ran(job_of(handler))
    assert (job.state, job.result) == ("cancelled", {"first": True})
    retry_job(job)
    assert (ran(job).state, job.result) == ("done", {"first": True, "second": True})
    with pytest.raises(Refusal, match="Only a failed or cancelled"):
        retry_job(job)


def test_a_stopped_worker_hands_its_job_back_without_blame(job_of):
    job = job_of(raising(Stopped()))
    with pytest.raises(SystemExit):
        run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.losses) == ("queued", 0)


def test_a_library_that_exits_fails_the_job_and_leaves_the_worker_alive(job_of):
    job = ran(job_of(raising(SystemExit("No such model."))))
    assert (job.state, job.error) == ("failed", "Unexpected SystemExit: No such model.")


def test_a_busy_or_broken_connection_does_not_fail_the_job(transactional_db, job_of, sent):
    def meet_trouble(run):
        if connection.vendor == "postgresql":
            with transaction.atomic():
                connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as long_import:
            long_import.execute("BEGIN IMMEDIATE")
            connection.cursor().execute("PRAGMA busy_timeout=0")
            run.log("This has to wait.")

    job = ran(job_of(meet_trouble))
    assert (job.state, job.error) == ("running", "")


def test_a_command_runs_its_job_itself_when_there_is_no_worker(job_of):
    assert follow_job(job_of(lambda run: {"here": True})).result == {"here": True}
    with pytest.raises(Refusal, match="No good"):
        follow_job(job_of(raising(Refusal("No good."))))

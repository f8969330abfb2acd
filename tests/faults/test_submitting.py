"""When the database fails during a submit, the rater is told, keeps the answers and can send them again."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.db import connection
from playwright.sync_api import expect

from tests.crowd.steps import hidden_fields
from tests.faults.full_disk import limit_files
from tests.faults.raters import Rater, acknowledged, exported_ratings, plain_study
from tests.installation import wait_until

pytestmark = pytest.mark.once
needs_prlimit = pytest.mark.skipif(not shutil.which("prlimit"), reason="prlimit is not on the PATH")


@pytest.fixture
def rater(project, transactional_db):
    return Rater(plain_study(project, sources=3, ratings_per_item=1), "ann")


def assert_told_and_kept(response, rater):
    assert response.status_code == 503
    assert "Your answers were not saved" in response.text
    assert hidden_fields(response) == {"quality": str(rater.answers["quality"])}


def assert_each_answer_is_stored_once(site, rater):
    assert len(rater.acknowledged) == 2
    assert [row["quality"] for row in exported_ratings(site)] == [
        answers["quality"] for answers in rater.acknowledged.values()
    ]


@needs_prlimit
def test_sqlite_runs_out_of_disk(rater, site):
    if connection.vendor != "sqlite":
        pytest.skip("This is the embedded default's test.")
    server = site.serve()
    rater.submit(site).raise_for_status()
    limit_files(server.pid, 0)
    assert_told_and_kept(rater.submit(site), rater)
    limit_files(server.pid, "unlimited")
    rater.submit(site).raise_for_status()
    assert_each_answer_is_stored_once(site, rater)


@needs_prlimit
def test_postgresql_runs_out_of_disk(rater, move_to_postgresql):
    site, database = move_to_postgresql()
    site.serve()
    rater.submit(site).raise_for_status()
    limit_files(database.pid, 0)
    assert_told_and_kept(rater.submit(site), rater)
    database.restart()
    rater.submit(site).raise_for_status()
    assert_each_answer_is_stored_once(site, rater)


@pytest.mark.browser
def test_postgresql_crashes_in_the_middle_of_a_submit(rater, move_to_postgresql, page):
    site, database = move_to_postgresql()
    site.serve()
    page.goto(site.url + rater.path)
    with psycopg.connect(database.url) as blocker, ThreadPoolExecutor(1) as pool:
        # Stops the submit at its first write, inside its transaction.
        blocker.execute("LOCK studies_rating IN SHARE MODE")
        sending = pool.submit(rater.submit, site)
        wait_until(lambda: blocker.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone(), "a write")
        database.stop()
        blocker.close()
    assert_told_and_kept(sending.result(), rater)

    page.get_by_label("3").check()
    page.get_by_role("button", name="Save and continue").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved.", timeout=120_000)
    expect(page.get_by_label("3")).to_be_checked()
    database.start()
    page.get_by_role("button", name="Save and continue").click()
    expect(page.get_by_text("1 saved so far")).to_be_visible(timeout=120_000)
    assert [row["quality"] for row in exported_ratings(site)] == [3]


def test_postgresql_crashes_while_a_crowd_is_submitting(project, move_to_postgresql):
    study = plain_study(project, sources=3, ratings_per_item=6)
    raters = [Rater(study, f"r{number}") for number in range(6)]
    site, database = move_to_postgresql()
    site.serve()
    for rater in raters:
        rater.submit(site).raise_for_status()
    with psycopg.connect(database.url) as blocker, ThreadPoolExecutor(len(raters)) as pool:
        blocker.execute("LOCK studies_rating IN SHARE MODE")
        sending = [pool.submit(rater.submit, site) for rater in raters]
        wait_until(lambda: blocker.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone(), "a write")
        # Time for the others to line up behind it.
        time.sleep(0.5)
        database.stop()
        blocker.close()
    for future, rater in zip(sending, raters, strict=True):
        assert_told_and_kept(future.result(), rater)

    database.start()
    with ThreadPoolExecutor(len(raters)) as pool:
        assert set(pool.map(lambda rater: rater.submit(site).status_code, raters)) == {200}
    assert sorted(row["quality"] for row in exported_ratings(site)) == sorted(
        answers["quality"] for answers in acknowledged(raters).values()
    )
    assert len(acknowledged(raters)) == 12

"""These tests follow the suite's database: SQLite with the embedded broker, or PostgreSQL with Redis."""

from contextlib import ExitStack

import pytest
from django.db import connection

from evalplatform.operations.backups.writing import write_backup
from tests.installation import Installation
from tests.servers import NotInstalled, PostgreSQL, Redis

# Long enough for a busy machine. The tests age a dead worker's heartbeat instead of waiting for it.
STALE_SECONDS = 12


@pytest.fixture
def redis(transactional_db):
    if connection.vendor == "sqlite":
        yield None
        return
    with Redis() as server:
        yield server


@pytest.fixture
def site(redis, tmp_path):
    broker = {"BROKER_URL": redis.url} if redis else {}
    with Installation(tmp_path / "site", EVALPLATFORM_JOB_STALE_SECONDS=STALE_SECONDS, **broker) as site:
        yield site


@pytest.fixture
def move_to_postgresql(transactional_db, tmp_path):
    """Call it to restore the test's data into servers that the test may break."""
    with ExitStack() as stack:
        try:
            database, broker = stack.enter_context(PostgreSQL(durable=False)), stack.enter_context(Redis())
        except NotInstalled as error:
            pytest.skip(str(error))

        def move():
            site = Installation.empty(
                tmp_path / "moved",
                DATABASE_URL=database.url,
                BROKER_URL=broker.url,
                EVALPLATFORM_JOB_STALE_SECONDS=STALE_SECONDS,
            )
            write_backup(tmp_path / "move.zip")
            stack.enter_context(site).run("restore", tmp_path / "move.zip")
            return site, database

        yield move

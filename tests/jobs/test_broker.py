import sqlite3
from contextlib import closing

import pytest
from kombu import Connection
from sqlalchemy import event
from sqlalchemy.orm import Session

from evalplatform.jobs import actions


@pytest.fixture
def broker_file(tmp_path, monkeypatch):
    path = tmp_path / "broker.sqlite3"
    monkeypatch.setattr(actions, "connect_to_broker", lambda: Connection(f"sqla+sqlite:///{path}"))
    return path


def test_a_worker_starts_though_another_makes_its_queue_at_the_same_moment(broker_file):
    def get_there_first(session):
        with closing(sqlite3.connect(broker_file)) as rival, rival:
            rival.execute("INSERT INTO kombu_queue (name) VALUES ('cpu')")

    event.listen(Session, "before_commit", get_there_first, once=True)
    actions.declare_queues(["cpu", "gpu"])

    with closing(sqlite3.connect(broker_file)) as broker:
        assert broker.execute("SELECT name FROM kombu_queue ORDER BY name").fetchall() == [("cpu",), ("gpu",)]

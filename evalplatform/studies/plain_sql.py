"""Model rows in and out of hand-written SQL.

The ORM spends several times longer building one of the rating cycle's queries than the database spends
running it, and every other rater of the study waits meanwhile.
"""

import threading
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.utils import CursorWrapper
from django.db.models import Model

_kept = threading.local()


def columns(model: type[Model], alias: str) -> str:
    return ", ".join(f'{alias}."{field.column}"' for field in model._meta.concrete_fields)


def select(sql: str, *params: object) -> list[tuple[Any, ...]]:
    return _execute(sql, params).fetchall()


def change(sql: str, *params: object) -> int:
    """The number of rows that the statement changed."""
    return _execute(sql, params).rowcount


def load(models: Sequence[type[Model]], sql: str, *params: object) -> list[list[Any]]:
    """For each row, an instance of each model. The query must select their `columns`, in this order."""
    database, loaded = connections[DEFAULT_DB_ALIAS], []
    for row in select(sql, *params):
        instances, start = [], 0
        for model in models:
            values = list(row[start : (start := start + len(model._meta.concrete_fields))])
            for index, convert, column in _converters(model):
                if values[index] is not None:
                    values[index] = convert(values[index], column, database)
            instances.append(model.from_db(DEFAULT_DB_ALIAS, [], values))
        loaded.append(instances)
    return loaded


def insert(instance: Model) -> None:
    fields = [field for field in instance._meta.concrete_fields if not field.primary_key]
    names, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    sql = f"INSERT INTO {instance._meta.db_table} ({names}) VALUES ({marks}) RETURNING id"
    instance.pk = select(sql, *_values(instance, fields))[0][0]
    instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS


def update(instance: Model, *names: str) -> None:
    fields: list[Any] = [instance._meta.get_field(name) for name in names]
    settings = ", ".join(f'"{field.column}" = %s' for field in fields)
    change(
        f"UPDATE {instance._meta.db_table} SET {settings} WHERE id = %s",
        *_values(instance, fields),
        instance.pk,
    )


def _execute(sql: str, params: Sequence[object]) -> CursorWrapper:
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql":
        sql, cursor = _prepared(database, sql)
    else:
        cursor = database.cursor()
    adapt = database.ops.adapt_datetimefield_value
    values: list[Any] = [adapt(p) if isinstance(p, datetime) else p for p in params]
    cursor.execute(sql, values)
    return cursor


def _prepared(database: Any, sql: str) -> tuple[str, CursorWrapper]:
    """Django's own cursors never prepare a statement, which halves PostgreSQL's work.

    A cursor also keeps its adapters for as long as it is given the very same string.
    """
    database.close_if_health_check_failed()
    database.ensure_connection()
    if getattr(_kept, "connection", None) is not database.connection:
        _kept.connection, _kept.cursors = database.connection, {}
    if sql not in _kept.cursors:
        with database.wrap_database_errors:
            _kept.cursors[sql] = sql, psycopg.Cursor(database.connection)
    sql, cursor = _kept.cursors[sql]
    return sql, (database.make_debug_cursor if database.queries_logged else database.make_cursor)(cursor)


def _values(instance: Model, fields: list[Any]) -> list[object]:
    database = connections[DEFAULT_DB_ALIAS]
    return [field.get_db_prep_save(getattr(instance, field.attname), database) for field in fields]


@cache
def _converters(model: type[Model]) -> list[tuple[int, Callable[..., Any], Any]]:
    """What the ORM applies to the driver's values: time zones, booleans and JSON."""
    found: list[Any] = [field.get_col(model._meta.db_table) for field in model._meta.concrete_fields]
    return [
        (index, convert, column)
        for index, column in enumerate(found)
        for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
    ]

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from django.db import connection
from django.db.models import Model

ROWS_A_CALL = 2000


def insert_rows(
    model: type[Model], names: Sequence[str], rows: Iterable[Sequence[Any]], **fixed: Any
) -> None:
    """Insert without building model objects, which is several times faster than `bulk_create`.

    An import holds SQLite's only write lock, so raters wait for as long as this takes.
    Rows hold database values (JSON as text). Other fields get their value in `fixed`, or their default.
    """
    fields = {field.attname: field for field in model._meta.concrete_fields if not field.primary_key}
    others = [field for name, field in fields.items() if name not in names]
    rest = [
        field.get_db_prep_save(fixed.get(field.attname, field.get_default()), connection) for field in others
    ]
    quoted = connection.ops.quote_name
    columns = ", ".join(quoted(str(field.column)) for field in [*(fields[name] for name in names), *others])
    target = f"{quoted(model._meta.db_table)} ({columns})"
    whole = ((*row, *rest) for row in rows)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        while chunk := list(islice(whole, ROWS_A_CALL)):
            if connection.vendor == "postgresql":
                with cursor.cursor.copy(f"COPY {target} FROM STDIN") as copy:
                    for row in chunk:
                        copy.write_row(row)
            else:
                cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})", chunk)

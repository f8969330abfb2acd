from django.db import connection

from evalplatform.corpus.table_statistics import MANY_ROWS
from tests.factories import make_study


def test_postgresql_knows_of_a_large_studys_items_at_once(transactional_db, project):
    study = make_study(project, sources=MANY_ROWS // 4, systems=[(name, "") for name in "abcd"])
    assert study.item_count == MANY_ROWS
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'studies_item'")
            assert cursor.fetchone() == (MANY_ROWS,)

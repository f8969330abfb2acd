import csv
import json

import pytest

from evalplatform.stats.ratings import Ratings


@pytest.fixture(scope="session")
def expected(shared):
    return json.loads((shared / "expected/statistics.json").read_text())


@pytest.fixture(scope="session")
def columns_of(shared):
    def read(name):
        with (shared / name).open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        return {column: [row[column] for row in rows] for column in rows[0]}

    return read


@pytest.fixture(scope="session")
def fluency(columns_of, expected):
    table = columns_of(expected["definitions_fluency"]["file"])
    return Ratings.of(
        map(float, table["fluency"]),
        rater=table["rater"],
        source=table["source_id"],
        system=table["system"],
        condition=table["condition"],
        unit=table["output_id"],
    )

"""Real files, against the counts in each folder's SOURCE.txt."""

from collections import Counter

import pytest

from evalplatform.intake.lines import read_aligned
from evalplatform.intake.tables import read_table
from evalplatform.intake.text import REPLACED


@pytest.mark.parametrize(
    ("name", "hits", "each", "workers", "answer"),
    [
        ("strap_Batch_4041348_batch_results.csv", 135, 3, 22, "Answer.semantic-similarity.label"),
        ("aosumm_taskAnswers_fraud_100_nature.csv", 20, 5, 35, "Answer.topic-segment-2"),
    ],
)
def test_mturk_batches_have_their_stated_counts(shared, name, hits, each, workers, answer):
    rows = [row.values for row in read_table(shared / "data/mturk-batches" / name)]
    assert list(Counter(row["HITId"] for row in rows).values()) == [each] * hits
    assert len({row["WorkerId"] for row in rows}) == workers
    assert all(row[answer] for row in rows)


def test_asset_has_359_lines_a_file_with_or_without_a_last_line_end(shared):
    files = sorted((shared / "data/asset-test-outputs").glob("*/*"))
    assert [len(lines) for lines in read_aligned(files)] == [359] * 17


def test_the_qualtrics_export_has_72_responses_and_2010_finished_answers(shared):
    [path] = (shared / "data/reprohum-definitions-fluency").glob("Reprohum*.csv")
    table = read_table(path)
    assert (len(list(read_table(path, keep_all=True))), len(table.columns)) == (72, 312)
    assert sum(bool(row.values[column]) for row in table for column in table.columns[12:]) == 2010


def test_onestopenglish_reads_whole_with_63_files_as_mac_roman(shared):
    paths = (shared / "data/onestopenglish/Texts-Together-OneCSVperFile").iterdir()
    tables = [read_table(path) for path in paths]
    assert (len(tables), sum(len(list(table)) for table in tables)) == (189, 2663)
    assert Counter(table.encoding for table in tables) == {"Mac Roman": 63, "Windows-1252": 126}
    assert {tuple(table.columns) for table in tables} == {("Elementary", "Intermediate", "Advanced")}
    assert sum(REPLACED in table.counted.counts for table in tables) == 12

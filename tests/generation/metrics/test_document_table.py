"""The p-values are closed forms: with two degrees of freedom, p = 1 − |t| / √(2 + t²)."""

import math
from dataclasses import replace

import pytest
from statsmodels.stats.multitest import multipletests

from generation.metrics.base import MetricOptions, Result, Texts
from generation.metrics.document_table import document_table
from generation.metrics.registry import METRICS, score
from generation.metrics.tables import Cell, Scored, correct_by_holm
from tests.generation.metrics.test_tables import cells, p_with_two_degrees, scored

MEAN = "level:mean"


def system(label, terms="abc", signature=MEAN, **values):
    return scored(terms, label, signature, **values)


INPUT = system("Input", sari=[10.0, 10.0, 10.0], fkgl=[9.0, 9.0, 9.0], tokens=[50.0, 50.0, 50.0])


def test_marks_say_better_or_worse_and_a_lower_grade_is_better():
    good = system("good", sari=[29.0, 30.0, 31.0], fkgl=[3.9, 4.0, 4.1], tokens=[1.0, 2.0, 3.0])
    bad = system("bad", sari=[9.0, 10.0, 14.0], fkgl=[11.9, 12.0, 12.1], tokens=[1.0, 2.0, 3.0])
    reference = system("Reference", sari=[99.0, 100.0, 98.0], fkgl=[1.0, 1.1, 1.2])
    table = document_table([INPUT, reference, good, bad])
    assert table.as_markdown().splitlines() == [
        "| System | Sources | FKGL ↓ | SARI ↑ | Tokens |",
        "| :-- | --: | --: | --: | --: |",
        "| Input | 3 | 9.00 | 10.0 | 50.0 |",
        "| Reference | 3 | 1.10 | 99.0 | – |",
        r"| good | 3 | 4.00\* | 30.0\* | 2.0 |",
        "| bad | 3 | 12.00† | 11.0 | 2.0 |",
    ]
    # The third smallest of the table's four p-values.
    assert cells(table, 2)["sari"].p_adjusted == pytest.approx(2 * p_with_two_degrees(20 * math.sqrt(3)))


def test_any_system_can_be_the_baseline():
    first, second = system("first", sari=[20.0, 30.0, 40.0]), system("second", sari=[29.0, 40.0, 51.0])
    table = document_table([INPUT, first, second], baseline="second")
    assert [cells(table, row)["sari"].mark for row in range(3)] == ["", "†", ""]
    assert cells(table, 1)["sari"].p == pytest.approx(p_with_two_degrees(10 * math.sqrt(3)))


def test_the_levels_of_one_article_count_as_one_observation():
    before = system("Input", "aabc", sari=[0.0, 0.0, 0.0, 0.0])
    after = system("model", "aabc", sari=[8.0, 10.0, 10.0, 11.0])
    cell = cells(document_table([before, after]), 1)["sari"]
    assert cell.p == pytest.approx(p_with_two_degrees(10 * math.sqrt(3)))


def test_levels_that_only_the_baseline_covers_do_not_count_as_an_effect():
    def scored(label, values):
        result = Result(sum(values.values()) / len(values), "sari|level:mean", list(values.values()))
        return Scored(label, {"sari": result}, [key[0] for key in values], list(values))

    shared = {"a1": 40.0, "b1": 42.0, "c1": 44.0}
    baseline = scored("Input", shared | {"a2": 10.0, "b2": 11.0, "c2": 13.0})
    system = scored("System", {"a1": 41.0, "b1": 41.0, "c1": 44.0})
    [cell] = document_table([baseline, system]).rows[1].cells
    assert (cell.p, cell.mark) == (pytest.approx(1), "")


def test_the_published_test_is_unpaired_uncorrected_and_stricter():
    before, after = system("Input", "ab", sari=[0.0, 2.0]), system("model", "ab", sari=[10.0, 12.0])
    cell = cells(document_table([before, after], test="t"), 1)["sari"]
    assert cell.p_adjusted == cell.p == pytest.approx(p_with_two_degrees(10 / math.sqrt(2)))
    assert (cell.p < 0.05, cell.mark) == (True, "")


def test_a_pooled_figure_is_not_tested():
    pooled = [system(name, signature="level:corpus", sari=each) for name, each in
              (("Input", [1.0, 1.0, 1.0]), ("model", [29.0, 30.0, 31.0]))]  # fmt: skip
    assert cells(document_table(pooled), 1)["sari"].p is None


def test_the_parts_of_real_scores_become_columns():
    sources = ["The feline sat upon the mat.", "Dogs vocalise loudly."]
    texts = Texts(sources, sources, [["The cat sat on the mat."], ["Dogs bark."]])
    options = MetricOptions(level="document")
    rows = [
        Scored(label, score(replace(texts, outputs=outputs), ["sari", "smart"], options), "ab")
        for label, outputs in (("Input", sources), ("model", ["The cat sat on the mat.", "Dogs bark."]))
    ]
    table = document_table(rows)
    assert [heading[:-2] for heading in table.headings] == [
        *("SMART P", "SMART R", "SMART F1", "SARI", "Add", "Keep", "Delete")
    ]
    assert (cells(table)["sari.add"].value, cells(table, 1)["smart"].value) == (0, 100)


@pytest.mark.parametrize("p_values", [[0.04, 0.01, 0.03, 0.03], [0.9, 0.6], [0.2], [0.0, 0.02, 0.021]])
def test_holm_equals_statsmodels(p_values):
    family = [Cell(METRICS["sari"], p=p) for p in p_values]
    correct_by_holm([*family, Cell(METRICS["sari"])])
    assert [cell.p_adjusted for cell in family] == pytest.approx(multipletests(p_values, method="holm")[1])

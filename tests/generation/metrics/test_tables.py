"""The p-values are closed forms: with two degrees of freedom, p = 1 − |t| / √(2 + t²)."""

import math
from statistics import fmean

import pytest

from generation.metrics.base import Result
from generation.metrics.tables import Contrast, Scored, complexity_table, quality_table


def scored(terms="", label="", signature="s", **values):
    results = {
        name.replace("_", "-"): Result(fmean(v for v in each if v is not None), signature, each)
        if isinstance(each, list)
        else Result(each, signature)
        for name, each in values.items()
    }
    return Scored(label, results, list(terms))


def cells(table, row=0):
    return {cell.metric.name: cell for cell in table.rows[row].cells}


def p_with_two_degrees(t):
    return 1 - abs(t) / math.sqrt(2 + t * t)


def test_table_4_marks_the_best_of_each_column():
    table = quality_table(
        [scored("ab", "BART|SD", rouge1=0.33, rougeL=0.2), scored("a", "GPT", rouge1=0.2, rougeL=0.3)]
    )
    assert table.as_markdown().splitlines()[2:] == [
        r"| BART\|SD | 2 | **0.330** | – | 0.200 | – |",
        "| GPT | 1 | 0.200 | – | **0.300** | – |",
    ]


def test_the_paired_test_averages_each_terms_outputs_and_uses_shared_terms_only():
    high = scored("aabcd", avl=[10.0, 12.0, 12.0, 13.0, 99.0])
    low = scored("cbae", avl=[1.0, 1.0, 1.0, None])
    table = complexity_table([Contrast("SVM", high, low)])
    cell = cells(table)["avl"]
    assert (table.rows[0].terms, cell.value, cell.bold) == (3, 11, True)
    assert cell.p == pytest.approx(p_with_two_degrees(11 * math.sqrt(3)))


def test_the_published_test_takes_outputs_as_independent():
    contrast = Contrast("SVM", scored("aa", avl=[4.0, 6.0]), scored("aa", avl=[0.0, 2.0]))
    assert cells(complexity_table([contrast], "t"))["avl"].p == pytest.approx(
        p_with_two_degrees(4 / math.sqrt(2))
    )
    assert cells(complexity_table([contrast], "paired"))["avl"].p is None


def test_holm_spans_the_table_and_only_the_expected_direction_is_bold():
    zeros = [0.0, 0.0, 0.0]
    method = Contrast(
        "SVM",
        scored("abc", avl=[19.0, 20.0, 21.0], length=[9.0, 10.0, 11.0], flesch_kincaid=9.0),
        scored("abc", avl=zeros, length=zeros, flesch_kincaid=7.5),
    )
    corpus = Contrast("Journal − news", scored(avl=[4.0, 6.0]), scored(avl=[0.0, 2.0]))
    table = complexity_table([method, corpus])
    first, second = cells(table), cells(table, 1)
    assert first["avl"].p_adjusted == pytest.approx(3 * p_with_two_degrees(20 * math.sqrt(3)))
    assert first["length"].p_adjusted == pytest.approx(2 * p_with_two_degrees(10 * math.sqrt(3)))
    assert second["avl"].p_adjusted == pytest.approx(p_with_two_degrees(4 / math.sqrt(2)))
    assert [first["avl"].bold, first["length"].bold, second["avl"].bold] == [True, False, False]
    assert (first["flesch-kincaid"].value, first["flesch-kincaid"].p) == (1.5, None)


def test_scores_of_different_signatures_are_not_subtracted():
    contrast = Contrast("SVM", scored("ab", avl=[1.0, 2.0]), scored("ab", signature="other", avl=[0.0, 0.5]))
    assert cells(complexity_table([contrast]))["avl"].value is None


def test_constant_differences_have_no_p_value():
    contrast = Contrast("SVM", scored("ab", avl=[0.3, 0.4]), scored("ab", avl=[0.2, 0.3]))
    cell = cells(complexity_table([contrast]))["avl"]
    assert (cell.value, cell.p, cell.bold) == (pytest.approx(0.1), None, False)

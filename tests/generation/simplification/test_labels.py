import ast
import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from generation.simplification.labels import OPERATIONS, label_sentence, score_plan


def test_the_rule_reproduces_every_wiki_auto_label(shared):
    names = {"ignore": "copy", "ssplit": "split", "dsplit": "split"}
    path = shared / "data/wikiauto-plan-simp/wikiauto_sents_valid.csv"
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))

    derived = [label_sentence(row["complex"], ast.literal_eval(row["simple"])) for row in rows]

    assert len(rows) == 11_630
    assert derived == [names.get(row["label"], row["label"]) for row in rows]


@pytest.mark.parametrize(
    ("simple", "operation"),
    [
        ([], "delete"),
        (["a" * 100, "b"], "split"),
        (["a" * 93 + "b" * 7], "copy"),
        (["a" * 92 + "b" * 8], "rephrase"),
    ],
)
def test_a_copy_is_strictly_above_the_threshold(simple, operation):
    assert label_sentence("a" * 100, simple) == operation


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from(OPERATIONS)] * 2), min_size=1, max_size=30))
def test_plan_scores_equal_scikit_learns(pairs):
    predicted, oracle = zip(*pairs, strict=True)
    expected = f1_score(oracle, predicted, labels=OPERATIONS, average=None, zero_division=0)

    scores = score_plan(predicted, oracle)

    assert [scores[f"f1_{name}"] for name in OPERATIONS] == pytest.approx(expected)
    assert scores["macro_f1"] == pytest.approx(expected.mean())
    assert scores["accuracy"] == pytest.approx(accuracy_score(oracle, predicted))


def test_the_majority_baseline_always_names_the_commonest_operation():
    scores = score_plan(["copy"] * 4, ["delete", "delete", "delete", "copy"])

    assert scores["majority_accuracy"] == 3 / 4
    assert scores["majority_macro_f1"] == pytest.approx(6 / 7 / 4)

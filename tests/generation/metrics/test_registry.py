import subprocess
import sys

import pytest

from generation.errors import GenerationError
from generation.metrics.base import Texts
from generation.metrics.registry import find_metrics, score


def test_names_are_forgiving_and_an_unknown_one_lists_the_choices():
    names = [metric.name for metric in find_metrics(["ROUGE-L", "rouge", "function_words", "TE"])]
    assert names == ["rougeL", "rouge1", "rouge2", "function-words", "thing-explainer"]
    with pytest.raises(GenerationError, match=r'no metric "meteor"\. Choose: rouge1'):
        find_metrics(["meteor"])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (Texts(["a"], references=[["a"]]), "sari needs the source"),
        (Texts(["a", "b"], ["a", "b"], [["a"], []]), "sari needs a reference for each"),
        (Texts([]), "no outputs"),
    ],
)
def test_a_metric_says_what_it_lacks(texts, message):
    with pytest.raises(GenerationError, match=message):
        score(texts, ["sari"])


def test_unaligned_texts_are_refused():
    with pytest.raises(GenerationError, match="2 outputs but 1 sources"):
        Texts(["a", "b"], ["a"])


def test_rouge_counted_by_hand_is_unstemmed_and_takes_the_closest_reference():
    texts = Texts(
        ["Down the cats sat.", "Same words here", ""],
        references=[["the cat sat down", "no"], ["Same words here"], ["x"]],
    )
    results = score(texts, ["rouge"])
    assert {name: result.per_output for name, result in results.items()} == {
        "rouge1": [0.75, 1, None],
        "rouge2": [0, 1, None],
        "rougeL": [0.5, 1, None],
    }


WITHOUT_MODEL_LIBRARIES = """
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
absent = {"torch", "spacy", "transformers", "sklearn"}
PathFinder.find_spec = lambda name, *rest: None if name in absent else find(name, *rest)

from generation.errors import GenerationError
from generation.metrics.base import MetricOptions, Texts
from generation.metrics.registry import METRICS, score
from generation.metrics.wordlists import WordList

text = "The tide comes in. " * 30
for name in METRICS:
    try:
        options = MetricOptions(academic_words=WordList.of("own", ["tide"]))
        assert score(Texts([text], [text], [[text]]), [name], options)[name].value is not None
    except GenerationError as error:
        assert "pip install" in str(error)
        print(name)
"""


def test_identical_texts_have_a_rouge_of_one():
    texts = ["A reef is a ridge of coral.", "Tides rise and fall."]
    results = score(Texts(texts, references=[[text] for text in texts]), ["rouge"])
    assert {name: result.value for name, result in results.items()} == {"rouge1": 1, "rouge2": 1, "rougeL": 1}


def test_only_the_three_model_metrics_need_torch_or_spacy():
    run = subprocess.run([sys.executable, "-c", WITHOUT_MODEL_LIBRARIES], capture_output=True, text=True)
    assert run.stdout.split() == ["bertscore", "perplexity", "bartscore"], run.stderr
    assert run.returncode == 0, run.stderr

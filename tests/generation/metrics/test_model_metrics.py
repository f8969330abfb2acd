"""Tiny models are checked against transformers' own loss, and real ones against bert-score 0.3.13."""

import math
from dataclasses import replace

import pytest
import torch

from generation.errors import GenerationError
from generation.loading import forget_models, load_model
from generation.metrics import scorers
from generation.metrics.base import MetricOptions, Texts
from generation.metrics.features import FEATURES, complexity_features
from generation.metrics.registry import score
from generation.metrics.wordlists import WordList

SHORT, LONG = "Hot rock that flows.", "A little girl will look at the big house on the grass."


@pytest.fixture
def tiny(folders):
    return MetricOptions(
        perplexity_model=folders["sharp-gpt2"],
        bertscore_model=folders["bert"],
        bertscore_layer=1,
        bartscore_model=folders["sharp-bart"],
        length_tokenizer=folders["bart"],
        academic_words=WordList.of("own", ["rock"]),
    )


def test_perplexity_is_the_models_own_loss_without_a_start_token_whatever_the_padding(tiny):
    loaded = load_model(tiny.perplexity_model, "causal")

    def alone(text):
        ids = torch.tensor([loaded.encode(text, special_tokens=False)])
        return pytest.approx(math.exp(loaded.model(ids, labels=ids).loss), rel=1e-4)

    result = score(Texts([LONG, "A", SHORT, ""]), ["perplexity"], tiny)["perplexity"]
    assert result.per_output == [alone(LONG), None, alone(SHORT), None]


def test_a_text_longer_than_the_model_is_cut_and_the_signature_says_where(tiny):
    result = score(Texts([LONG * 100, LONG * 200]), ["perplexity"], tiny)["perplexity"]
    assert result.per_output[0] == pytest.approx(result.per_output[1])
    assert result.signature.endswith("cut:256")


def test_long_work_can_be_stopped_between_batches(tiny, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    monkeypatch.setattr(scorers, "_BATCH_TOKENS", 1)
    with pytest.raises(KeyboardInterrupt):
        score(Texts([LONG, SHORT]), ["perplexity"], replace(tiny, between_batches=stop))


def test_identical_texts_have_a_bertscore_of_one(tiny):
    texts = Texts([SHORT, SHORT, ""], references=[[LONG, SHORT], [LONG], [LONG]])
    same, different, empty = score(texts, ["bertscore"], tiny)["bertscore"].per_output
    assert same == pytest.approx(1, abs=1e-5)
    assert different < 0.99
    assert empty is None


def test_a_layer_that_the_model_lacks_is_refused(tiny):
    with pytest.raises(GenerationError, match="cannot use layer 17"):
        score(Texts([SHORT], references=[[SHORT]]), ["bertscore"], replace(tiny, bertscore_layer=17))


def test_bartscore_is_the_models_own_loss_in_each_direction_whatever_the_padding(tiny):
    loaded = load_model(tiny.bartscore_model, "seq2seq")

    def alone(given, scored):
        ids, labels = (torch.tensor([loaded.encode(text)]) for text in (given, scored))
        return -loaded.model(ids, labels=labels).loss.item()

    source = "Magma reaches the surface."
    result = score(Texts([SHORT, LONG * 3], [source, LONG], [[LONG], [SHORT]]), ["bartscore"], tiny)[
        "bartscore"
    ]
    precision, recall = alone(LONG, SHORT), alone(SHORT, LONG)
    assert {name: part.per_output[0] for name, part in result.parts.items()} == pytest.approx(
        {
            "precision": precision,
            "recall": recall,
            "f1": (precision + recall) / 2,
            "faithfulness": alone(source, SHORT),
        },
        abs=1e-4,
    )


def test_a_models_tokens_include_both_boundary_tokens(tiny):
    assert score(Texts(["", "A"]), ["tokens"], tiny)["tokens"].per_output == [2, 3]


def test_features_are_the_five_measures_with_log_perplexity(tiny):
    matrix, signatures = complexity_features([SHORT, ""], tiny)
    row = dict(zip(FEATURES, matrix[0], strict=True))
    perplexity = score(Texts([SHORT]), ["perplexity"], tiny)["perplexity"].value
    assert (row["avl"], row["length"], row["perplexity"]) == pytest.approx((0.2, 5, math.log(perplexity)))
    assert all(map(math.isnan, matrix[1]))
    assert [signature.split("|")[0] for signature in signatures] == list(FEATURES)


@pytest.mark.model
def test_shuffling_words_raises_perplexity():
    texts = Texts(["The heart pumps blood around the body.", "blood The around body pumps the heart."])
    ordered, shuffled = score(texts, ["perplexity"])["perplexity"].per_output
    assert shuffled > ordered


@pytest.mark.model
def test_bertscore_equals_its_authors_package():
    texts = Texts(["A tide is a rise of the sea."], references=[["Tides are daily changes in sea level."]])
    parts = score(texts, ["bertscore"])["bertscore"].parts
    assert [part.value for part in parts.values()] == pytest.approx([0.818908, 0.825346, 0.822114], abs=1e-5)


@pytest.mark.model
def test_bartscore_gives_its_authors_published_value():
    result = score(Texts(["This is fun."], references=[["This is interesting."]]), ["bartscore"])["bartscore"]
    forget_models()
    assert result.parts["precision"].value == pytest.approx(-2.5107, abs=1e-4)

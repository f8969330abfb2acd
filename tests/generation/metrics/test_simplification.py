"""Expected values come from EASSE, sacreBLEU and plan_simp, or are counted by hand."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generation.metrics.base import MetricOptions, Texts
from generation.metrics.readability import count_syllables
from generation.metrics.registry import score
from generation.metrics.smart import smart_l

PER_DOCUMENT = MetricOptions(level="document")


def exactly(value):
    return pytest.approx(value, abs=1e-6)


@pytest.fixture
def expected(shared):
    return json.loads((shared / "expected/metrics.json").read_text())


def asset(shared, system):
    folder = shared / "data/asset-test-outputs"

    def lines(name):
        return [line.strip() for line in (folder / name).read_text(encoding="utf-8").splitlines()]

    references = list(zip(*(lines(f"asset/asset.test.simp.{n}") for n in range(10)), strict=True))
    sources = lines("asset/asset.test.orig")
    return Texts(sources if system == "identity" else lines(f"outputs/{system}"), sources, references)


@pytest.mark.parametrize("system", ["ACCESS", "Dress-Ls", "PBMT-R", "SBMT-SARI", "identity"])
def test_asset_scores_equal_easses(shared, expected, system):
    wanted = expected["asset_test"]["systems"][system]
    results = score(asset(shared, system), ["sari", "bleu", "fkgl", "flesch-kincaid"])
    sari = results["sari"]
    assert sari.value == exactly(wanted["sari"])
    assert {name: part.value for name, part in sari.parts.items()} == {
        name: exactly(wanted[f"sari_{name}"]) for name in ("add", "keep", "delete")
    }
    assert sum(sari.per_output) / 359 == exactly(wanted["other_variants"]["sari_mean_of_per_sentence"])
    assert results["bleu"].value == exactly(wanted["bleu"])
    # Syllables and sentences are counted by other rules; docs/researchers/metrics.md gives the gaps.
    assert results["fkgl"].value == pytest.approx(wanted["fkgl"], abs=0.5)
    assert results["flesch-kincaid"].value == pytest.approx(
        wanted["other_variants"]["fk_py_readability_metrics"], abs=0.2
    )


def test_documents_score_as_in_plan_simp(expected):
    documents = expected["wikiauto_first_20_docs"]["documents"]

    def texts(side):
        return [one.get(f"{side}_text") or " ".join(one[f"{side}_sentences"]) for one in documents]

    outputs = texts("hypothesis")
    results = score(
        Texts(outputs, outputs, [[text] for text in texts("reference")]), ["sari", "bleu"], PER_DOCUMENT
    )
    for name, result in results.items():
        assert result.per_output == exactly([one[name] for one in documents])
        assert result.value == exactly(expected["wikiauto_first_20_docs"]["mean"][name])
    grade = score(Texts(outputs), ["fkgl"], PER_DOCUMENT)["fkgl"].value
    assert grade == pytest.approx(expected["wikiauto_first_20_docs"]["mean"]["fkgl"], abs=0.6)
    for one in documents:
        assert smart_l(one["hypothesis_sentences"], one["reference_sentences"]) == exactly(
            {"precision": one["smart_l_p"], "recall": one["smart_l_r"], "f1": one["smart_l_f"]}
        )


def test_small_sari_cases_equal_easses(expected):
    for case in expected["small_cases"]["sari"]:
        parts = score(Texts([case["hypothesis"]], [case["source"]], [case["references"]]), ["sari"])[
            "sari"
        ].parts
        assert [part.value for part in parts.values()] == exactly([case["add"], case["keep"], case["delete"]])


def test_sari_counted_by_hand():
    # Unigrams: add 1 of 1 and of 1; keep 1 of 2 and of 1; delete 1 of 1 and of 2.
    # Bigrams: add none right; keep none wanted; delete 1 of 1 and of 2. Trigrams: the one is deleted.
    sari = score(Texts(["a b x"], ["a b c"], [["a x"]]), ["sari"])["sari"]
    assert [part.value for part in sari.parts.values()] == exactly(
        [25, 100 / 6, 100 * (2 / 3 + 2 / 3 + 1) / 4]
    )
    assert sari.signature == "sari|level:corpus|nrefs:1|case:lower|tok:13a|delete:f1"


def test_a_perfect_output_scores_under_100_when_nothing_is_to_be_added():
    simple = "the cat sat down"
    sari = score(Texts([simple], ["the cat sat down very slowly"], [[simple]]), ["sari"])["sari"]
    assert sari.value == exactly(200 / 3)


sentences = st.lists(st.sampled_from(["the", "cat", "sat", "on", "a", "mat", "."]), max_size=8).map(" ".join)


@settings(max_examples=50)
@given(sentences, st.lists(sentences, min_size=1, max_size=3))
def test_copying_the_source_earns_nothing_for_adding_or_deleting(source, references):
    parts = score(Texts([source], [source], [references]), ["sari"])["sari"].parts
    assert parts["add"].value == parts["delete"].value == 0
    assert 0 <= parts["keep"].value <= 100


def test_bleu_takes_a_different_number_of_references_for_each_output():
    outputs = ["The tide comes in twice a day.", "Reefs grow in warm and shallow seas."]
    bleu = score(Texts(outputs, references=[[outputs[0]], ["No.", outputs[1]]]), ["bleu"])["bleu"]
    assert bleu.value == exactly(100)
    assert "nrefs:var" in bleu.signature


def test_smart_is_100_for_the_reference_lower_when_reversed_and_0_when_empty():
    first, second = "The tide comes in.", "Crabs hide under rocks."
    outputs = [f"{first} {second}", f"{second} {first}", ""]
    same, reversed_, empty = score(Texts(outputs, references=[outputs[:1]] * 3), ["smart"])[
        "smart"
    ].per_output
    assert same == exactly(100)
    assert 50 <= reversed_ < 70
    assert empty == 0


def test_fkgl_counts_punctuation_as_words_and_stops_at_zero():
    texts = Texts(["Elephants remember everybody.", "Go."])
    hard = 0.39 * 4 + 11.8 * 11 / 4 - 15.59
    assert score(texts, ["fkgl"], PER_DOCUMENT)["fkgl"].per_output == exactly([hard, 0])
    assert score(texts, ["fkgl"])["fkgl"].value == exactly(0.39 * 6 / 2 + 11.8 * 12 / 6 - 15.59)


@pytest.mark.parametrize(
    ("words", "syllables"),
    [
        (". 1990", 0),
        ("the be make walked lakes cat's", 1),
        ("table wanted boxes nation being lately well-known tables", 2),
        ("area radio usual happier", 3),
        ("organism", 4),
    ],
)
def test_syllables_agree_with_a_dictionary(words, syllables):
    assert {word: count_syllables(word) for word in words.split()} == dict.fromkeys(words.split(), syllables)


def test_lengths_count_13a_tokens_and_sentences():
    results = score(Texts(["It rains. We stay in, reading.", ""]), ["tokens", "sentences"])
    assert (results["tokens"].per_output, results["sentences"].per_output) == ([9, 0], [2, 0])

import pytest

from generation.errors import GenerationError
from generation.metrics import analysis
from generation.metrics.base import MetricOptions, Texts
from generation.metrics.registry import score
from generation.metrics.wordlists import WordList, common_words_stand_in, derive_academic_words

MEASURES = ["length", "avl", "thing-explainer", "function-words"]
OPTIONS = MetricOptions(
    academic_words=WordList.of("academic", ["process", "converts"]),
    common_words=WordList.of("common", ["the", "and", "plant", "light", "into", "food", "can"]),
)
# 13 tokens. Academic: processes, convert. Outside the common list: processes, convert, 2, "." and "in".
# Function words: The, in, can, into; the paper's tags leave out "and".
SENTENCE = "The processes in 2 plants can convert light and food into food."
COUNTED = {"length": 13, "avl": 2 / 13, "thing-explainer": 5 / 13, "function-words": 4 / 13}


@pytest.fixture(params=["en_core_web_sm-3.8", "fallback-regex-porter-1"])
def tagger(request, monkeypatch):
    if request.param.startswith("fallback"):
        monkeypatch.setattr(analysis, "spacy_model_is_installed", lambda: False)
    return request.param


def test_a_sentence_counted_by_hand(tagger):
    results = score(Texts([SENTENCE]), MEASURES, OPTIONS)
    assert {name: result.value for name, result in results.items()} == pytest.approx(COUNTED)
    assert all(f"tok:{tagger}" in result.signature for result in results.values())


def test_empty_outputs_are_dropped_and_stray_spaces_are_no_tokens(tagger):
    length = score(Texts(["Tides  rise.\n", " ", "Go"]), ["length"])["length"]
    assert (length.value, length.per_output) == (2, [3, None, 1])
    assert length.note == "1 of 3 outputs were empty or too short."


def test_the_signature_names_the_list_and_changes_with_its_words():
    def signature(*words):
        options = MetricOptions(academic_words=WordList.of("AVL", words))
        return score(Texts([SENTENCE]), ["avl"], options)["avl"].signature

    assert "list:AVL@" in signature("a")
    assert signature("a", "b") == signature("b", "a") != signature("a")


def test_without_a_list_the_common_words_are_a_named_stand_in():
    result = score(Texts(["people like photosynthesis 1"]), ["thing-explainer"])["thing-explainer"]
    assert result.value == 0.5
    assert "list:stand-in-wordfreq" in result.signature
    assert len(common_words_stand_in().words) == 1000


def test_the_avl_share_asks_for_a_list_or_a_style_corpus():
    with pytest.raises(GenerationError, match="list of academic words, or a style corpus"):
        score(Texts([SENTENCE]), ["avl"])


def test_derived_academic_words_are_frequent_in_journals_and_rare_in_news():
    journal = ["The cohort drank water."] * 3 + ["The zebra drank water."]
    assert derive_academic_words(journal, ["The people drank water."] * 4).words == {"cohort"}


def test_flesch_kincaid_is_one_grade_for_the_joined_outputs():
    # Each output has 5 words and 8 syllables: "table" keeps its e, and "smokes" loses its ending.
    outputs = ["The yellow table never smokes."] * 20
    grade = score(Texts(outputs), ["flesch-kincaid"])["flesch-kincaid"]
    assert grade.value == pytest.approx(0.38 * 5 + 11.8 * 8 / 5 - 15.59)
    assert not grade.per_output
    unstopped = score(Texts([output[:-1] for output in outputs]), ["flesch-kincaid"])["flesch-kincaid"]
    assert unstopped.value == pytest.approx(0.38 * 100 + 11.8 * 8 / 5 - 15.59)


def test_flesch_kincaid_is_undefined_under_100_words():
    grade = score(Texts(["Too few words."]), ["flesch-kincaid"])["flesch-kincaid"]
    assert (grade.value, grade.note) == (None, "Flesch-Kincaid needs 100 words, and there are 3.")

"""Each controller from end to end, with tiny models trained on two distinct styles."""

import json
import shutil
from dataclasses import asdict

import pytest

from generation.errors import ModelUnavailableError
from generation.interface import Output
from generation.registry import get_trainer, load_method
from generation.training.interface import Pair, TrainingData
from tests.generation import tiny
from tests.generation.tiny import JOURNAL, NEWS, SOURCES

FIELDS = {
    "rerank-svm": "discriminator",
    "rerank-bert": "discriminator",
    "dexperts": "experts",
    "gedi": "guide",
    "pplm": "classifier",
}
RERANKERS = ["rerank-svm", "rerank-bert"]


@pytest.fixture
def controller(trained):
    def load(name, **settings):
        defaults = {"model": trained("bart-sd"), FIELDS[name]: trained(name), "min_new_tokens": 4}
        return load_method(name, **defaults | {"max_new_tokens": 6} | settings)

    return load


def side(result, condition):
    return [output for output in result.outputs if output.condition == condition]


@pytest.mark.parametrize("name", FIELDS)
def test_both_conditions_come_back_and_do_not_depend_on_the_batch(controller, name):
    method = controller(name, samples=3)
    results = method.generate(SOURCES[:2])
    assert [(one.condition, one.sample) for one in results[1].outputs] == [
        (condition, sample) for condition in ("high", "low") for sample in range(3)
    ]
    assert method.generate(SOURCES[1:2]) == results[1:]
    stored = json.loads(json.dumps(asdict(results[0].outputs[0]), allow_nan=False))
    assert stored["provenance"]["models"][FIELDS[name]]["name"] == f"tiny {name}"


@pytest.mark.parametrize("name", RERANKERS)
def test_from_one_pool_the_lowest_high_score_is_at_least_the_highest_low_score(controller, name):
    method = controller(name, temperature=3)
    (result,) = method.generate(SOURCES[:1])
    high, low = ([one.details["score"] for one in side(result, condition)] for condition in ("high", "low"))
    assert min(high) >= max(low)
    pool = sorted(method.score([one.text for one in method.generator.generate(SOURCES[:1])[0].outputs]))
    assert len(pool) == result.outputs[0].details["candidates"] == 100
    assert (high, low) == (pytest.approx(pool[:-11:-1], abs=1e-4), pytest.approx(pool[:10], abs=1e-4))


@pytest.mark.parametrize("name", RERANKERS)
def test_journal_sentences_rank_high_duplicates_stay_and_a_short_pool_is_never_shared(controller, name):
    pool = [Output(text) for text in (NEWS[-1], JOURNAL[-1], " ", JOURNAL[-1], NEWS[-1])]
    assert [(one.condition, one.text) for one in controller(name).rerank(pool)] == [
        *[("high", JOURNAL[-1])] * 2,
        *[("low", NEWS[-1])] * 2,
    ]


def test_a_pool_is_scored_in_one_call_without_its_duplicates(controller, monkeypatch):
    method, calls = controller("rerank-svm"), []
    monkeypatch.setattr(method, "score", lambda texts: calls.append(texts) or list(range(len(texts))))
    method.rerank([Output(text) for text in ("A long one.", "Short.", "A long one.", "Short.")])
    assert calls == [["Short.", "A long one."]]


@pytest.mark.parametrize(
    ("generator", "model", "settings"),
    [
        ("prompted", "t5", {"template": "Define {term}."}),
        ("few-shot", "gpt2", {"examples": "a: b"}),
        ("extractive", "sharp-span", {}),
    ],
)
def test_a_reranker_takes_any_generator(controller, folders, generator, model, settings):
    method = controller(
        "rerank-svm",
        generator=generator,
        model=folders[model],
        generator_settings=settings,
        pool_size=6,
        samples=1,
    )
    high, low = method.generate(SOURCES[:1])[0].outputs
    assert high.details["score"] >= low.details["score"]
    assert settings.items() <= high.provenance["generator"].items()


@pytest.fixture(scope="module")
def undecided(folders, tmp_path_factory):
    """A generator that answers in either style, and a PPLM classifier for it."""
    root = tmp_path_factory.mktemp("undecided")
    pairs = [Pair(SOURCES[0], sentence) for sentence in JOURNAL + NEWS]
    for name, base, data, rate in (
        ("bart-sd", folders["bart"], TrainingData(pairs, pairs), 1e-2),
        ("pplm", str(root / "bart-sd"), tiny.STYLE, 0.1),
    ):
        spec = get_trainer(name)
        config = spec.configure(
            base_model=base, epochs=40, batch_size=24, learning_rate=rate, schedule="constant"
        )
        spec.train(config, data, root / name)
    return {"model": str(root / "bart-sd"), "classifier": str(root / "pplm")}


@pytest.mark.parametrize(
    ("name", "settings"),
    [("gedi", {}), ("gedi", {"int8": True}), ("dexperts", {}), ("dexperts", {"expert_input": "mask"})],
)
def test_high_steers_towards_journal_words_and_low_towards_news_words(controller, undecided, name, settings):
    (result,) = controller(name, model=undecided["model"], samples=30, num_beams=1, **settings).generate(
        SOURCES[:1]
    )
    openings = tuple(sentence.split()[0] for sentence in JOURNAL)
    high, low = (
        sum(one.text.startswith(openings) for one in side(result, which)) for which in ("high", "low")
    )
    assert high >= low + 10


def test_pplm_makes_journal_words_likelier_for_high_and_less_likely_for_low(controller, undecided):
    method = controller("pplm", **undecided, step_size=0.3)
    inputs = [method.generator.prompt(SOURCES[0]).tokens]
    openings = list({method.base.encode(sentence)[1] for sentence in JOURNAL})
    steppers = [
        method.make_stepper(inputs, 0),
        method.follow(method.base, inputs),
        method.make_stepper(inputs, 1),
    ]
    low, plain, high = (stepper.start().softmax(dim=1)[0, openings].sum() for stepper in steppers)
    assert low + 0.005 < plain < high - 0.005


@pytest.mark.parametrize("name", FIELDS)
def test_an_untrained_or_wrong_controller_is_refused_on_loading(controller, folders, trained, name):
    with pytest.raises(ModelUnavailableError, match=f"Train {name} first|has not been trained"):
        controller(name, **{FIELDS[name]: folders["bert"]})
    with pytest.raises(ModelUnavailableError, match=f"trained as bart-sd, but a {name} model is needed"):
        controller(name, **{FIELDS[name]: trained("bart-sd")})


@pytest.mark.parametrize("name", ["dexperts", "gedi"])
def test_mismatched_vocabularies_and_other_architectures_are_refused(controller, folders, tmp_path, name):
    other = tiny.save_model(tmp_path, "bart", tiny.make_tokenizer(300))
    with pytest.raises(ModelUnavailableError, match="different vocabularies"):
        controller(name, model=other)
    with pytest.raises(ModelUnavailableError, match=r"works with BART, but .* is a t5 model"):
        controller(name, model=folders["t5"])


def test_pplm_refuses_a_generator_that_its_classifier_was_not_trained_on(controller, folders):
    with pytest.raises(ModelUnavailableError, match="Train pplm on this generator"):
        controller("pplm", model=folders["bart"])


def test_an_svm_refuses_measures_that_differ_from_those_it_learnt_from(controller, trained, tmp_path):
    folder = shutil.copytree(trained("rerank-svm"), tmp_path / "svm")
    stored = json.loads((folder / "svm.json").read_text())
    stored["signatures"][1] = "function-words|tok:another-tagger"
    (folder / "svm.json").write_text(json.dumps(stored))
    with pytest.raises(ModelUnavailableError, match=r"another-tagger.*Train it again"):
        controller("rerank-svm", discriminator=str(folder))


def test_an_svm_keeps_the_word_lists_it_was_given(controller, folders, tmp_path):
    spec = get_trainer("rerank-svm")
    lists = {"academic": ["variance"], "common": ["the", "dog"]}
    data = TrainingData(tiny.STYLE.train, tiny.STYLE.validation, word_lists=lists)
    spec.train(spec.configure(perplexity_model=folders["gpt2"]), data, tmp_path)
    svm = controller("rerank-svm", discriminator=str(tmp_path)).svm
    academic, _, uncommon, _, length = svm.measures.compute(["the dog variance fell"])[0][0]
    assert (academic, uncommon, length) == (1 / 4, 2 / 4, 4)
    assert abs(svm.score(["A"])[0]) < 100

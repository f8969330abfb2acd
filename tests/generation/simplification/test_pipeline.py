import json
from dataclasses import asdict, replace

import pytest

from generation.errors import ModelUnavailableError, SettingsError
from generation.interface import Part, Source
from generation.registry import get_method, load_method
from generation.simplification.control_tokens import Written
from generation.simplification.stages import Planning
from generation.simplification.systems import SYSTEMS
from tests.generation.simplification.tiny import DOCUMENTS, DOG, SOURCES, document

NAMES = [
    "bart-doc",
    "bart-para",
    "bart-sent",
    "led-doc",
    "led-para",
    "conbart",
    "pg-dyn",
    "plan-conbart",
    "plan-bart-para",
    "plan-led-para",
    "plan-bart-doc",
    "plan-led-doc",
    "conbart-prefix",
    "led-prefix",
    "led-sep",
]


def only_output(method, source):
    [result] = method.generate([source])
    assert result.error == ""
    return result.outputs[0]


def echo(method, monkeypatch):
    """Make the generator answer each run with 'Out N.', and give the runs that it was asked for."""
    asked = []

    def write(steps):
        asked.extend(step.run for step in steps)
        return [Written(f"Out {step.run.start}.") for step in steps]

    monkeypatch.setattr(method.writing, "write", write)
    return asked


@pytest.mark.parametrize("name", NAMES)
def test_every_system_trains_and_gives_the_same_documents_batched_or_alone(load, name):
    method = load(name)

    batched = method.generate(SOURCES)

    assert batched == [result for source in SOURCES for result in method.generate([source])]
    for result, pair in zip(batched, DOCUMENTS, strict=True):
        [output] = result.outputs
        alignment = output.details["alignment"]
        assert [part.paragraph for part in output.parts] == list(range(len(pair.paragraphs)))
        assert [row["source"] for row in alignment] == [sentence.text for sentence in pair.sentences]
        assert " ".join(text for row in alignment for text in row["output"]).split() == output.text.split()
        assert len(output.details.get("plan", ())) == (SYSTEMS[name].plan != "none") * len(alignment)
        assert json.loads(json.dumps(asdict(output)))["details"] == output.details


@pytest.mark.parametrize(
    ("name", "settings", "plan_source"),
    [
        ("pg-dyn", {"plan": "oracle"}, "oracle"),
        ("pg-dyn", {}, "predicted"),
        ("plan-conbart", {}, "predicted"),
        ("led-sep", {}, "generated"),
    ],
)
def test_an_overfitted_model_writes_nothing_for_delete_and_two_sentences_for_split(
    load, name, settings, plan_source
):
    output = only_output(load(name, **settings), DOG.as_source())

    assert [row["output"] for row in output.details["alignment"]] == [
        ["The dog can go."],
        [],
        ["Ice grows.", "It falls."],
    ]
    assert output.parts == (Part(0, "The dog can go."), Part(1, "Ice grows. It falls."))
    assert output.details["plan"] == ["copy", "delete", "split"]
    assert (output.details["plan_source"], output.details["aligned_by"]) == (plan_source, "generation")


@pytest.mark.parametrize("name", [name for name in NAMES if SYSTEMS[name].reads_plan])
def test_an_oracle_run_never_touches_the_planner(load, name):
    output = only_output(load(name, plan="oracle", planner="/no/such/planner"), DOG.as_source())

    assert output.details["plan"] == list(DOG.plan)
    assert "planner" not in output.provenance["models"]
    assert output.provenance["settings"]["planner"] is None


def test_a_document_without_a_fitting_oracle_plan_fails_alone(load):
    sources = [Source("plain", "The dog can go."), replace(SOURCES[0], plan=("copy",)), SOURCES[1]]

    plain, short, fine = load("pg-dyn", plan="oracle").generate(sources)

    assert "aligned with a reference" in plain.error
    assert short.error == "The oracle plan has 1 operations for 3 sentences."
    assert fine.outputs[0].text == DOCUMENTS[1].reference


def test_deleting_everything_is_an_output(load):
    gone = document("gone", [("Vapour condenses at night.",)], level=2)

    output = only_output(load("pg-dyn", plan="oracle"), gone.as_source())

    assert (output.text, output.parts) == ("", (Part(0, ""),))


@pytest.mark.parametrize(
    ("name", "context", "expected"),
    [
        ("pg-dyn", "dynamic", [(), ("Out 0.",), ("Out 0.", "Out 1."), ("Out 0.", "Out 1.", "Out 2.")]),
        ("plan-bart-para", "dynamic", [(), ("A.",), ("Out 0.",), ("Out 0.", "C.")]),
        ("plan-bart-doc", "dynamic", [(), ("A.",), ("A.", "B."), ("A.", "B.", "C.")]),
        ("pg-dyn", "static", [(), ("A.",), ("A.", "B."), ("A.", "B.", "C.")]),
    ],
)
def test_the_planner_sees_the_output_up_to_the_current_unit(load, monkeypatch, name, context, expected):
    method, seen = load(name, context=context), []
    echo(method, monkeypatch)

    def choose(self, rows, windows):
        seen.extend(window.left for window in windows)
        return ["rephrase"] * len(rows)

    monkeypatch.setattr(Planning, "_choose", choose)
    only_output(method, document("k", [("A.",), ("B.",)], [("C.",), ("D.",)]).as_source())

    assert seen == expected


def test_conbart_reads_its_own_earlier_output(load, monkeypatch):
    method, seen = load("plan-conbart", plan="oracle"), []
    remember = method.writing.model.remember
    monkeypatch.setattr(
        method.writing.model,
        "remember",
        lambda windows, *rest: seen.extend(windows) or remember(windows, *rest),
    )

    only_output(method, SOURCES[1])

    assert [window.left for window in seen] == [(), ("Hot rock flows.",), ("Hot rock flows.",)]


def test_plain_text_is_split_here_and_takes_the_settings_level(load):
    output = only_output(load("bart-para", level=1), Source("k", "Fog lifts. Dew forms.\n\nIce cracks."))

    assert [row["paragraph"] for row in output.details["alignment"]] == [0, 0, 1]
    assert (output.details["level"], output.details["aligned_by"]) == (1, "overlap")


def test_a_long_document_is_split_between_sentences_or_refused(load, monkeypatch):
    # Six tokens a sentence and three around them, of 96.
    source = Source("long", "Water on the grass. " * 40)
    method = load("bart-doc")
    asked = echo(method, monkeypatch)
    assert len(method.writing.loaded.encode(" Water on the grass.", special_tokens=False)) == 6

    output = only_output(method, source)

    assert asked == [range(15), range(15, 30), range(30, 40)]
    assert output.details["split_before_sentences"] == [15, 30]
    [refused] = load("bart-doc", long_inputs="refuse").generate([source])
    assert refused.error == "The document is longer than the model's 96 tokens."


def test_a_sentence_too_long_by_itself_is_refused(load):
    [result] = load("bart-sent").generate([Source("k", "Fog lifts. Then" + " ice" * 100 + ".")])

    assert result.error == "Sentence 2 is by itself longer than the model's 96 tokens."


def test_an_output_that_hits_the_length_limit_says_so(load):
    output = only_output(load("pg-dyn", plan="oracle", max_new_tokens=2, num_beams=1), DOG.as_source())

    assert output.details["reached_length_limit"] is True
    assert output.details["unfinished_paragraphs"] == [0, 1]


def test_parameters_count_the_planner_only_when_it_runs(load):
    predicted, oracle = load("pg-dyn"), load("pg-dyn", plan="oracle")

    assert oracle.provenance["parameters"] == oracle.writing.model.num_parameters()
    assert predicted.parameters - oracle.parameters == sum(
        weight.numel() for weight in predicted.planning.model.parameters()
    )


def test_a_predicted_plan_needs_a_planner():
    with pytest.raises(SettingsError, match="a predicted plan needs a planner"):
        get_method("pg-dyn").configure("small", model="any")


def test_a_model_of_another_system_is_refused(load, model_of, folders):
    with pytest.raises(ModelUnavailableError, match="trained as bart-sent, but a pg-dyn model is needed"):
        load("pg-dyn", model=model_of("bart-sent"))
    with pytest.raises(ModelUnavailableError, match="has no <COPY> token"):
        load("pg-dyn", model=folders["bart"])
    with pytest.raises(ModelUnavailableError, match="is a bart model, but a context-bart model is needed"):
        load_method("conbart", model=folders["bart"])

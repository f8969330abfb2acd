import json
from dataclasses import replace

import pytest
import torch

from generation.decoding.bart import BartStepper
from generation.definitions.examples import few_shot_prompt
from generation.definitions.inputs import gpt2_prompt
from generation.errors import ModelUnavailableError, SettingsError
from generation.interface import Source
from generation.manifest import read_manifest
from generation.registry import load_method
from tests.generation.tiny import PAIRS, SOURCES

LONG_SUPPORT = " <P> ".join(f"Ice grows in storm {number}." for number in range(80))


@pytest.mark.parametrize("name", ["bart-sd", "bart-no-sd", "gpt2-finetuned"])
def test_a_tiny_model_memorises_a_few_pairs(trained, name):
    results = load_method(name, model=trained(name), min_new_tokens=0).generate(SOURCES)
    assert [result.outputs[0].text for result in results] == [pair.target for pair in PAIRS]


@pytest.mark.parametrize(("name", "changes"), [("bart-sd", True), ("bart-no-sd", False)])
def test_support_text_changes_the_logits_only_with_support_documents(folders, name, changes):
    method = load_method(name, model=folders["sharp-bart"])
    one, other = (
        BartStepper(method.loaded.model, [method.prompt(Source("", "fog", context)).tokens]).start()
        for context in ("Droplets hang in the air.", "Magma reaches the surface.")
    )
    assert torch.equal(one, other) is not changes


def test_bart_reads_the_papers_format_cut_to_its_training_length_and_records_the_cut(trained):
    method = load_method("bart-sd", model=trained("bart-sd"))
    tokenizer = method.loaded.tokenizer
    assert tokenizer.decode(method.prompt(SOURCES[1]).tokens) == (
        "<s>question: What is (are) lava? context: Magma reaches the surface.</s>"
    )
    source = Source("", "hail", LONG_SUPPORT)
    whole = tokenizer(f"question: What is (are) hail? context: {LONG_SUPPORT}")["input_ids"]
    assert method.prompt(source).tokens == [*whole[:47], 2]
    cut, bare = method.generate([source, Source("", "hail")])
    assert cut.outputs[0].details["input_cut"] == {"tokens": len(whole), "kept": 48}
    assert bare.outputs[0].details["no_support"] is True


def test_left_truncation_preserves_the_question(trained):
    loaded = load_method("gpt2-finetuned", model=trained("gpt2-finetuned")).loaded
    prompt = gpt2_prompt(loaded, Source("", "hail", LONG_SUPPORT), 24)
    assert len(prompt.tokens) == prompt.details["input_cut"]["kept"] == 24
    assert loaded.tokenizer.decode(prompt.tokens).endswith(
        "storm 79.<question>What is (are) hail?<definition>"
    )


@pytest.mark.parametrize("name", ["bart-sd", "gpt2-finetuned"])
def test_a_question_too_long_for_the_model_fails_alone(trained, name):
    long, fine = load_method(name, model=trained(name)).generate([Source("", "very " * 99), SOURCES[0]])
    assert long.error.startswith("The question takes")
    assert fine.outputs


def test_an_output_records_model_revision_settings_and_seed_but_no_path(trained):
    folder = trained("bart-sd")
    (output,) = load_method("bart-sd", model=folder, seed=5).generate(SOURCES[:1])[0].outputs
    provenance = output.provenance
    assert provenance["models"] == {
        "model": {"name": "tiny bart-sd", "revision": read_manifest(folder).sha256}
    }
    assert (provenance["seed"], provenance["settings"]["num_beams"], provenance["settings"]["top_p"]) == (
        5,
        5,
        0.9,
    )
    assert folder not in json.dumps(provenance)


def test_a_model_trained_for_another_method_is_refused(trained, folders):
    with pytest.raises(ModelUnavailableError, match="trained as bart-no-sd, but a bart-sd model is needed"):
        load_method("bart-sd", model=trained("bart-no-sd"))
    with pytest.raises(ModelUnavailableError, match="Train gpt2-finetuned first"):
        load_method("gpt2-finetuned", model=folders["gpt2"])


def test_the_few_shot_prompt_has_the_papers_layout():
    assert few_shot_prompt("fog: Low cloud: thick.\r\n\r\ndew: Wet.", "hail") == (
        "question: What is (are) fog? \ndefinition: Low cloud: thick.\n\n###\n\n"
        "question: What is (are) dew? \ndefinition: Wet.\n\n###\n\n"
        "question: What is (are) hail? \ndefinition:"
    )


def test_few_shot_leaves_out_its_own_examples_and_refuses_examples_that_do_not_fit(folders):
    method = load_method("few-shot", model=folders["sharp-gpt2"], examples="Fog: Cloud.", max_new_tokens=8)
    example, other = method.generate(SOURCES[:2])
    assert "one of the prompt's examples" in example.error
    assert other.outputs
    with pytest.raises(SettingsError, match="examples alone"):
        load_method("few-shot", model=folders["gpt2"], examples="fog: " + "cloud " * 300)


@pytest.mark.model
def test_a_real_few_shot_model_stops_at_the_separator_and_does_not_copy_an_example():
    (output,) = load_method("few-shot", "small").generate([Source("", "asthma")])[0].outputs
    assert len(output.text.split()) > 3
    assert not any(text in output.text for text in ("###", "question:", "orbiting body turns"))


def test_a_prompts_support_document_is_cut_to_fit_and_the_rest_is_kept(folders):
    template = "Read: {context}\nNow define {term}."
    method = load_method("prompted", task="definition", model=folders["t5"], template=template)
    prompt = method._prompt(Source("", "{context}", LONG_SUPPORT))
    text = method.loaded.tokenizer.decode(prompt.tokens, skip_special_tokens=True)
    assert text.startswith("Read: Ice grows in storm 0.")
    assert text.endswith("\nNow define {context}.")
    assert 250 < prompt.details["input_cut"]["kept"] == len(prompt.tokens) <= 256


@pytest.mark.parametrize("limit", [None, 40])
def test_extracted_answers_are_substrings_of_one_abstract(folders, limit):
    support = "Ice grows in storms, déjà vu. " * 12 + "<P> Vapour </s> condenses. <P>  <P> Magma."
    method = load_method("extractive", model=folders["sharp-span"], samples=5, max_input_tokens=limit)
    found, bare = method.generate([Source("", "hail", support), Source("", "hail", " <P> ")])
    assert len(found.outputs) == 5
    assert all(output.text in support and "<P>" not in output.text for output in found.outputs)
    assert ("input_cut" in found.outputs[0].details) is bool(limit)
    assert bare.error == "This term has no support document to extract from."


@pytest.mark.model
def test_a_real_span_model_finds_the_definition_in_a_later_abstract():
    source = replace(
        SOURCES[0], context="Rivers carry silt. <P> Fog is a cloud near the ground. It lifts by noon."
    )
    assert load_method("extractive").generate([source])[0].outputs[0].text.startswith("a cloud")

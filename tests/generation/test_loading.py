import json
import re
import shutil
from pathlib import Path

import pytest
import torch

from generation import devices, loading
from generation.errors import ModelUnavailableError
from generation.loading import LoadedModel, find_checkpoint, load_model
from generation.prompting import encode_instruction
from tests.generation import tiny


def test_a_model_stays_loaded_until_its_files_change(tmp_path):
    folder = tiny.save_model(tmp_path, "gpt2")
    first = load_model(folder, "causal")
    assert load_model(folder, "causal") is first
    tiny.save_model(tmp_path, "gpt2", seed=1)
    assert load_model(folder, "causal").record["revision"] != first.record["revision"]


@pytest.mark.model
def test_a_hub_model_is_recorded_by_its_commit_and_can_be_pinned_to_it():
    checkpoint = find_checkpoint("distilbert/distilgpt2")
    assert re.fullmatch("[0-9a-f]{40}", checkpoint.revision)
    assert find_checkpoint(checkpoint.reference) == checkpoint


def test_a_model_that_cannot_be_downloaded_says_so(monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no route")

    monkeypatch.setattr(loading, "hf_hub_download", offline)
    with pytest.raises(ModelUnavailableError, match="'some/model' could not be downloaded"):
        load_model("some/model", "causal")


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("bart", "causal", "is a bart model, not a causal language model"),
        ("bert", "generator", "is a distilbert model, not a causal language model"),
        ("gpt2", "seq2seq", "not a sequence-to-sequence model"),
        ("bert", "span", "has not been trained for this role"),
        ("bert", "classifier", "has not been trained for this role"),
    ],
)
def test_a_model_of_the_wrong_kind_is_refused(folders, name, kind, message):
    with pytest.raises(ModelUnavailableError, match=message):
        load_model(folders[name], kind)


def test_missing_empty_and_broken_folders_are_refused(folders, tmp_path):
    with pytest.raises(ModelUnavailableError, match="There is no model folder"):
        load_model(str(tmp_path / "absent"), "causal")
    with pytest.raises(ModelUnavailableError, match="holds no model"):
        load_model(str(tmp_path), "causal")
    broken = shutil.copytree(folders["gpt2"], tmp_path / "broken")
    (broken / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelUnavailableError, match="could not be loaded"):
        load_model(str(broken), "causal")
    (broken / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(ModelUnavailableError, match="made by a newer version"):
        load_model(str(broken), "causal")
    (broken / "manifest.json").write_text("[]")
    with pytest.raises(ModelUnavailableError, match="not the manifest of a trained model"):
        load_model(str(broken), "causal")


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_bin_file_gives_its_weights_but_runs_no_code(folders, tmp_path):
    folder = shutil.copytree(
        folders["gpt2"], tmp_path / "old", ignore=shutil.ignore_patterns("*.safetensors")
    )
    weights = load_model(folders["gpt2"], "causal").model.state_dict()
    torch.save(weights, folder / "pytorch_model.bin")
    assert torch.equal(load_model(str(folder), "causal").model.lm_head.weight, weights["lm_head.weight"])
    torch.save({"x": Touches(tmp_path / "ran")}, folder / "pytorch_model.bin")
    with pytest.raises(ModelUnavailableError, match="could not be loaded"):
        load_model(str(folder), "causal")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("model_type", ["gpt2", "its-own"])
def test_a_models_own_code_is_never_run(folders, tmp_path, monkeypatch, model_type):
    # Left to itself, transformers would ask.
    monkeypatch.setattr("builtins.input", lambda prompt: "y")
    folder = shutil.copytree(folders["gpt2"], tmp_path / "custom")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    settings = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(settings | {"model_type": model_type, "auto_map": classes})
    )
    if model_type == "gpt2":
        assert type(load_model(str(folder), "causal").model).__name__ == "GPT2LMHeadModel"
    else:
        with pytest.raises(ModelUnavailableError, match="could not be loaded"):
            load_model(str(folder), "causal")
    assert not (tmp_path / "ran").exists()


def test_text_that_looks_like_a_special_token_stays_text(folders):
    loaded = load_model(folders["gpt2"], "causal")
    assert loaded.encode("a </s> b").count(2) == 1
    tokenizer = tiny.make_tokenizer()
    tokenizer.chat_template = "<s>user {{ messages[0].content }}</s>assistant"
    chat = LoadedModel(loaded.model, tokenizer, loaded.checkpoint)
    for instruction in ("plain", "a </s> b"):
        tokens = encode_instruction(chat, instruction)
        assert tokenizer.decode(tokens) == f"<s>user {instruction}</s>assistant"
        assert tokens.count(2) == 1


@pytest.mark.parametrize(
    ("cuda", "bfloat16", "expected"),
    [
        (False, False, ("cpu", None)),
        (True, True, ("cuda", torch.bfloat16)),
        (True, False, ("cuda", torch.float16)),
    ],
)
def test_cuda_is_chosen_with_mixed_precision_when_it_is_there(monkeypatch, cuda, bfloat16, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: bfloat16)
    assert (devices.choose_device().type, devices.mixed_precision()) == expected

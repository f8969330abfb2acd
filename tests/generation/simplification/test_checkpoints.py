"""Files in the released layout, built here from stock models and the published parameter names."""

import json

import pytest
import torch
import transformers

from generation.errors import ModelUnavailableError
from generation.interface import Source
from generation.registry import load_method
from generation.simplification import checkpoints
from generation.simplification.checkpoints import load_checkpoint
from generation.simplification.control_tokens import CONTROL_TOKENS
from tests.generation.simplification.tiny import make_encoder
from tests.generation.tiny import WIDTH, make_model, make_tokenizer

SIMPLIFIER = {
    "max_length": 128,
    "context_window": 13,
    "plan_prefix": None,
    "plan_sep": None,
    "op_tokens": None,
}


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = make_tokenizer()
    tokenizer.add_tokens(list(CONTROL_TOKENS), special_tokens=True)
    return tokenizer


@pytest.fixture(autouse=True)
def tiny_embedder(encoder, monkeypatch):
    monkeypatch.setattr(checkpoints, "PAPER_EMBEDDER", encoder)


def added(linears, norms, rows):
    shapes = {f"{name}.weight": (WIDTH, WIDTH) for name in linears}
    shapes |= {f"{name}.bias": (WIDTH,) for name in (*linears, *norms, "LayerNorm")}
    shapes |= {f"{name}.weight": (WIDTH,) for name in (*norms, "LayerNorm")}
    shapes |= {f"{name}_pos_embed.weight": (rows, WIDTH) for name in ("context", "document")}
    return {name: torch.randn(shape) for name, shape in shapes.items()}


def release(kind, tokenizer, rows=1026):
    if kind == "context-roberta":
        config = make_encoder().config
        config.update({"vocab_size": len(tokenizer), "num_labels": 4})
        model = transformers.RobertaForSequenceClassification(config)
        layers = [f"roberta.encoder.layer.{n}.crossattention" for n in (0, 1)]
        parts = ("self.query", "self.key", "self.value", "output.dense")
        extra = added(
            [f"{a}.{b}" for a in layers for b in parts], [f"{a}.output.LayerNorm" for a in layers], 514
        )
        extra["roberta.embeddings.position_ids"] = torch.arange(130)[None]
        settings = {
            "add_context": True,
            "context_window": 13,
            "doc_pos_embeds": True,
            "add_cross_attention": True,
        }
    elif kind == "led":
        sizes = {
            f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads")
        }
        config = transformers.LEDConfig(
            vocab_size=len(tokenizer),
            d_model=WIDTH,
            attention_window=8,
            max_encoder_position_embeddings=256,
            **sizes,
        )
        model, extra, settings = transformers.LEDForConditionalGeneration(config), {}, SIMPLIFIER
    else:
        model, extra, settings = make_model("bart", len(tokenizer)), {}, SIMPLIFIER | {"num_beams": 4}
        if kind == "context-bart":
            layers = [f"model.decoder.layers.{n}.context_attn" for n in (0, 1)]
            linears = [f"{a}.{b}_proj" for a in layers for b in ("q", "k", "v", "out")]
            extra = added(linears, [f"{a}_layer_norm" for a in layers], rows)
    return model.config.to_dict() | settings | {"model_type": kind}, model.state_dict() | extra


def save(folder, tokenizer, settings, weights):
    tokenizer.save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(settings))
    torch.save(weights, folder / "pytorch_model.bin")
    return str(folder)


@pytest.mark.parametrize(
    ("kind", "rows"),
    [("context-roberta", 514), ("context-bart", 1026), ("context-bart", 1024), ("bart", 0), ("led", 0)],
)
def test_every_released_weight_arrives(tmp_path, tokenizer, kind, rows):
    settings, weights = release(kind, tokenizer, rows)

    loaded = load_checkpoint(save(tmp_path, tokenizer, settings, weights), kind).model.state_dict()

    assert loaded.keys() == weights.keys() - {"roberta.embeddings.position_ids"}
    assert all(torch.equal(weight, weights[name]) for name, weight in loaded.items())


def test_released_models_run_as_a_pipeline_at_level_three(tmp_path, tokenizer):
    model, planner = (
        save(tmp_path / kind, tokenizer, *release(kind, tokenizer))
        for kind in ("context-bart", "context-roberta")
    )
    method = load_method("plan-conbart", model=model, planner=planner, max_new_tokens=4)

    [result] = method.generate([Source("k", "Fog lifts. Dew forms.")])

    assert (result.outputs[0].details["level"], len(result.outputs[0].details["plan"])) == (3, 2)
    assert method.writing.limit == 128


NORM = "model.decoder.layers.1.context_attn_layer_norm.bias"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model.extra.weight": torch.ones(1)}, r"unknown weights \(model.extra.weight\)"),
        ({NORM: None}, rf"missing weights \({NORM}\)"),
        ({"context_pos_embed.weight": None}, r"missing weights \(context_pos_embed.weight\)"),
        ({NORM: torch.ones(3)}, rf"weights of another shape \({NORM}\)"),
    ],
)
def test_a_weight_that_does_not_fit_is_named(tmp_path, tokenizer, change, message):
    settings, weights = release("context-bart", tokenizer)
    weights = {name: weight for name, weight in (weights | change).items() if weight is not None}

    with pytest.raises(ModelUnavailableError, match=message):
        load_checkpoint(save(tmp_path, tokenizer, settings, weights), "context-bart")


def test_a_file_that_holds_more_than_weights_is_refused(tmp_path, tokenizer):
    settings, weights = release("bart", tokenizer)

    with pytest.raises(ModelUnavailableError, match="could not be loaded"):
        load_checkpoint(save(tmp_path, tokenizer, settings, weights | {"path": tmp_path}), "bart")

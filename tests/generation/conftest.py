import pytest

from generation.registry import get_trainer
from tests.generation import tiny


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """Untrained tiny models. The `sharp` ones have peaked distributions that depend on the input."""
    root = tmp_path_factory.mktemp("tiny")
    tokenizer = tiny.make_tokenizer()
    plain = {kind: tiny.save_model(root / kind, kind, tokenizer) for kind in ("bart", "gpt2", "bert", "t5")}
    return plain | {
        f"sharp-{kind}": tiny.save_model(root / f"sharp-{kind}", kind, tokenizer, spread=0.4)
        for kind in ("bart", "gpt2", "span")
    }


@pytest.fixture(scope="session")
def trained(folders, tmp_path_factory):
    """The folder of a tiny model from each trainer, trained when first asked for."""
    root = tmp_path_factory.mktemp("trained")

    def train(name):
        fast = {"learning_rate": 6e-3, "warmup_steps": 0, "schedule": "constant"}
        settings = {
            "bart-sd": lambda: {"base_model": folders["bart"], "epochs": 70, "max_input_tokens": 48, **fast},
            "bart-no-sd": lambda: {"base_model": folders["bart"], "epochs": 100, **fast},
            "gpt2-finetuned": lambda: {
                "base_model": folders["gpt2"],
                "epochs": 70,
                "max_input_tokens": 32,
                **fast,
            },
            "rerank-svm": lambda: {"perplexity_model": folders["gpt2"]},
            "rerank-bert": lambda: {"base_model": folders["bert"], "epochs": 20, "batch_size": 18, **fast},
            "dexperts": lambda: {"base_model": folders["bart"], "epochs": 15, "batch_size": 9, **fast},
            "gedi": lambda: {"base_model": folders["bart"], "epochs": 30, "batch_size": 18, **fast},
            "pplm": lambda: {"base_model": train("bart-sd"), "epochs": 40, **fast, "learning_rate": 0.05},
        }[name]()
        spec = get_trainer(name)
        data = tiny.DEFINITIONS if spec.data == "definitions" else tiny.STYLE
        spec.train(spec.configure(**settings), data, root / name, name=f"tiny {name}")
        return str(root / name)

    return train

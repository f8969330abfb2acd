import pytest

from generation.registry import get_trainer, load_method
from generation.simplification.embedding import load_embedder
from generation.simplification.systems import SYSTEMS
from tests.generation.simplification import tiny

# The others train for two steps, which shows that they run.
EPOCHS = {"planner": 40, "pg-dyn": 120, "plan-conbart": 120, "led-sep": 120}


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return tiny.save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def embedder(encoder):
    return load_embedder(encoder)


@pytest.fixture(scope="session")
def train(folders, encoder):
    def run(name, folder, data=tiny.DATA, on_progress=None, **settings):
        defaults = {
            "base_model": encoder if name == "planner" else folders["bart"],
            "epochs": EPOCHS.get(name, 2),
            "learning_rate": 6e-3,
            "max_input_tokens": 96,
        }
        if name == "planner" or SYSTEMS[name].reads_context:
            defaults["embedder"] = encoder
        elif SYSTEMS[name].backbone == "led":
            defaults["attention_window"] = 32
        spec = get_trainer(name)
        return spec.train(spec.configure(**defaults | settings), data, folder, on_progress=on_progress)

    return run


@pytest.fixture(scope="session")
def model_of(train, tmp_path_factory):
    """The folder of a tiny trained model, trained when first asked for."""
    root = tmp_path_factory.mktemp("simplifiers")

    def folder(name):
        train(name, root / name)
        return str(root / name)

    return folder


@pytest.fixture(scope="session")
def load(model_of):
    def method(name, **settings):
        defaults = {"max_new_tokens": 60 if name in EPOCHS else 8, "num_beams": 2, "no_repeat_ngram_size": 0}
        if SYSTEMS[name].reads_plan:
            defaults["planner"] = model_of("planner")
        return load_method(name, **defaults | {"model": model_of(name)} | settings)

    return method

from types import SimpleNamespace

import pytest

from evalplatform.accounts.models import User
from evalplatform.corpus.models import Output
from evalplatform.modelling.datasets import reference_system
from evalplatform.modelling.style import store_style_corpus
from generation import interface
from generation.data.style import StyleSentence
from generation.errors import SourceError
from generation.specs import MethodSpec
from tests.factories import make_corpus
from tests.generation.conftest import folders  # noqa: F401


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def superuser(db):
    return User.objects.create_superuser("root")


@pytest.fixture
def client(client_of, researcher):
    return client_of(researcher)


@pytest.fixture
def terms(project):
    """Ten terms with references and support documents: eight to train on and two to test."""
    dataset, _ = make_corpus(project, sources=10, systems=(), name="Terms")
    reference = reference_system(project)
    for number, source in enumerate(dataset.sources.order_by("pk")):
        source.split, source.context = "train" if number < 8 else "test", f"Study {number}."
        source.save()
        Output.objects.create(system=reference, source=source, text=f"The meaning of {source.text}.")
    return dataset


@pytest.fixture
def corpus(project):
    shapes = {
        "journal": "Randomised intervention {} significantly attenuates cardiovascular morbidity.",
        "news": "The dog can go to the big house {} times a day.",
    }
    splits = ["train"] * 8 + ["dev", "dev", "test", "test"]
    sentences = [
        StyleSentence(shape.format("very " * number), side, split)
        for side, shape in shapes.items()
        for number, split in enumerate(splits)
    ]
    return store_style_corpus(project, "Style", sentences)


@pytest.fixture
def echo(monkeypatch):
    """Puts a method without a model behind every name. It fails on the keys in `echo.failing`."""
    state = SimpleNamespace(seen=[], failing=set(), configs=[], before_batch=lambda: None)

    class Echo(interface.Method):
        def generate_batch(self, sources):
            state.before_batch()
            if state.failing & {source.key for source in sources}:
                raise SourceError("It has no meaning.")
            state.seen += [source.key for source in sources]
            return [[self.write(source, condition) for condition in self.conditions] for source in sources]

        def write(self, source, condition):
            parts = tuple(interface.Part(n, text.upper()) for n, text in enumerate(source.paragraphs))
            return interface.Output(f"{condition} about {source.text}".strip(), condition, parts=parts)

    def load(spec, config):
        state.configs.append(config)
        method = Echo(spec.name, config)
        method.conditions = spec.conditions
        return method

    monkeypatch.setattr(MethodSpec, "load", load)
    return state


@pytest.fixture
def finish(run_jobs):
    """Run the queue, and give the job as it ended."""

    def finished(job):
        run_jobs()
        job.refresh_from_db()
        return job

    return finished

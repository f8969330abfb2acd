import re
import zlib

import numpy as np
import pytest

from evalplatform.corpus.models import Output, System
from evalplatform.modelling.documents import aligning
from evalplatform.modelling.documents.importing import start_document_import
from tests.generation.simplification.conftest import encoder  # noqa: F401
from tests.modelling.documents.files import sentence_file


@pytest.fixture
def imported(project, finish):
    def run(*files, name="Stories", **options):
        return finish(start_document_import(project, name, files, **options))

    return run


@pytest.fixture
def stories(project, imported, tmp_path):
    """Ten articles of four sentences, aligned and split 8/1/1."""
    imported(sentence_file(tmp_path / "stories.csv"))
    return project.datasets.get()


@pytest.fixture
def upload_outputs(project):
    def store(dataset, name, write):
        system = System.objects.create(project=project, name=name)
        texts = {source: write(source) for source in dataset.sources.order_by("pk")}
        Output.objects.bulk_create(
            Output(system=system, source=source, text=text)
            for source, text in texts.items()
            if text is not None
        )
        return system

    return store


@pytest.fixture
def bag_of_words(monkeypatch):
    """Embeds without a model: the cosine of two sentences is that of their sets of words."""

    def embed(sentences):
        vectors = np.zeros((len(sentences), 4096))
        for row, sentence in enumerate(sentences):
            vectors[
                row, [zlib.crc32(word.encode()) % 4096 for word in re.findall(r"\w+", sentence.lower())]
            ] = 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    monkeypatch.setattr(aligning, "load_embed", lambda reference: (embed, "bag-of-words"))

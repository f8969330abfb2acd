"""Scores each held-out document, so that systems can be compared article by article."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from generation.metrics.base import PRESETS, Result, Texts
from generation.metrics.document_table import flatten
from generation.metrics.registry import score
from generation.metrics.tables import Scored
from recipes.simplification.corpus import Corpus
from recipes.workspace import Workspace

METRICS = ("sari", "smart", "fkgl", "bleu", "tokens", "sentences", "bartscore")
# The paper's scorer would take longer than all the training together.
SMALL_BARTSCORE_MODEL = "facebook/bart-base"


def score_outputs(
    label: str, step: str, outputs: Mapping[str, str], corpus: Corpus, workspace: Workspace
) -> Scored:
    """`outputs` maps a document's key to its text. A document that failed is left out."""
    documents = [document for document in corpus.test if document.key in outputs]
    texts = Texts(
        [outputs[document.key] for document in documents],
        [document.as_source().text for document in documents],
        [[document.reference] for document in documents],
    )
    options = replace(PRESETS[workspace.preset], level="document")
    if workspace.preset == "small":
        options = replace(options, bartscore_model=SMALL_BARTSCORE_MODEL)

    def compute(metric: str) -> dict[str, Any]:
        results = flatten(score(texts, [metric], options))
        return {name: [one.value, one.signature, list(one.per_output)] for name, one in results.items()}

    stored = [workspace.once(f"score/{step}/{metric}", partial(compute, metric)) for metric in METRICS]
    results = {name: Result(*fields) for one in stored for name, fields in one.items()}
    return Scored(label, results, [document.key for document in documents])

"""Runs every method but `remote` on the held-out terms."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from generation.data.terms import Term
from generation.registry import load_method
from recipes.definitions.corpus import as_source
from recipes.workspace import Workspace

HELD_OUT_TERMS = 30
_CHUNK = 10


@dataclass(frozen=True)
class System:
    label: str
    method: str
    models: dict[str, str] = field(default_factory=dict)
    """For each field that names a trained model, its trainer."""
    settings: dict[str, Any] = field(default_factory=dict)
    terms: int = HELD_OUT_TERMS


GENERATORS = (
    System("bart-sd", "bart-sd", {"model": "bart-sd"}),
    System("bart-no-sd", "bart-no-sd", {"model": "bart-no-sd"}),
    System("gpt2-finetuned", "gpt2-finetuned", {"model": "gpt2-finetuned"}),
    System("few-shot", "few-shot"),
    System("prompted", "prompted"),
    System("extractive", "extractive"),
)
CONTROLLERS = (
    System("rerank-svm", "rerank-svm", {"model": "bart-sd", "discriminator": "rerank-svm"}),
    System("rerank-bert", "rerank-bert", {"model": "bart-sd", "discriminator": "rerank-bert"}),
    System("dexperts", "dexperts", {"model": "bart-sd", "experts": "dexperts"}),
    System(
        "dexperts-mask", "dexperts", {"model": "bart-sd", "experts": "dexperts"}, {"expert_input": "mask"}
    ),
    System("gedi", "gedi", {"model": "bart-sd", "guide": "gedi"}),
    System("pplm", "pplm", {"model": "bart-sd", "classifier": "pplm"}, terms=10),
)


def generate(system: System, terms: Sequence[Term], workspace: Workspace) -> list[dict[str, Any]]:
    """Each term's Result, as JSON."""
    terms = terms[: system.terms]
    return [
        result
        for start in range(0, len(terms), _CHUNK)
        for result in workspace.once(
            f"generate/{system.label}/{start}",
            partial(_generate_chunk, system, terms[start : start + _CHUNK], workspace),
        )
    ]


def _generate_chunk(system: System, terms: Sequence[Term], workspace: Workspace) -> list[dict[str, Any]]:
    folders = {name: str(workspace.model(trainer)) for name, trainer in system.models.items()}
    method = load_method(system.method, workspace.preset, task="definition", **folders, **system.settings)
    return [asdict(result) for result in method.generate([as_source(term) for term in terms])]

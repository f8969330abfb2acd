"""A dataset's stored scores, as the first paper's Tables 4 and 5."""

import re
from collections import defaultdict
from dataclasses import dataclass

from evalplatform.corpus.models import Dataset, Score, System, SystemScore
from evalplatform.modelling.models import StyleScore
from evalplatform.modelling.scoring import outputs_to_score
from generation.data.style import JOURNAL, NEWS
from generation.metrics.base import Result
from generation.metrics.registry import METRICS
from generation.metrics.tables import (
    EXPECTED_SIGNS,
    Contrast,
    Scored,
    Table,
    Test,
    complexity_table,
    quality_table,
)


@dataclass(frozen=True)
class ScoreTables:
    """`quality` is Table 4 and `contrasts` is Table 5. `complexity` gives the levels behind Table 5."""

    quality: Table | None
    complexity: Table | None
    contrasts: Table | None
    signatures: list[str]
    warnings: list[str]


def scored_splits(dataset: Dataset) -> list[str]:
    """Most recently scored first. An empty name stands for the whole dataset."""
    return list(dict.fromkeys(dataset.system_scores.order_by("-pk").values_list("split", flat=True)))


def build_tables(dataset: Dataset, split: str, test: Test = "paired") -> ScoreTables:
    """Each system is shown with its newest score for each metric."""
    newest: dict[System, dict[str, SystemScore]] = defaultdict(dict)
    rows = dataset.system_scores.filter(split=split, metric__in=METRICS).select_related("system")
    for row in rows.order_by("system__name", "system__condition", "pk"):
        newest[row.system][row.metric] = row
    conditions = {(system.name, system.condition.lower()): system for system in newest}
    pairs = [
        (name, system, conditions[name, "low"])
        for (name, condition), system in conditions.items()
        if condition == "high" and (name, "low") in conditions
    ]
    tested = {system for _, *pair in pairs for system in pair}
    scored = {
        system: _load(dataset, split, system, scores, system in tested) for system, scores in newest.items()
    }
    signatures = list(dict.fromkeys(row.signature for scores in newest.values() for row in scores.values()))
    contrasts = [Contrast(name, scored[high], scored[low]) for name, high, low in pairs]
    contrasts = [one for one in contrasts if one.high.results.keys() & EXPECTED_SIGNS.keys()]

    def table_of(complexity: bool) -> Table | None:
        names = [name for name in METRICS if (name in EXPECTED_SIGNS) == complexity]
        systems = [system for system in scored.values() if system.results.keys() & names]
        names = [name for name in names if any(name in system.results for system in systems)]
        return quality_table(systems, names) if systems else None

    return ScoreTables(
        quality=table_of(complexity=False),
        complexity=table_of(complexity=True),
        contrasts=complexity_table(contrasts + _style_contrasts(dataset, contrasts), test)
        if contrasts
        else None,
        signatures=signatures,
        warnings=_warnings(newest, scored),
    )


def _load(
    dataset: Dataset, split: str, system: System, scores: dict[str, SystemScore], tested: bool
) -> Scored:
    outputs = outputs_to_score(dataset, split, system)
    rows = list(outputs.values_list("pk", "source__group", "source__key"))
    results = {}
    for metric, score in scores.items():
        values = {}
        if tested and metric in EXPECTED_SIGNS:
            stored = Score.objects.filter(
                output__in=outputs.order_by(), metric=metric, signature=score.signature
            )
            values = dict(stored.values_list("output_id", "value"))
        per_output = [values.get(pk) for pk, _, _ in rows] if values else []
        results[metric] = Result(score.value, score.signature, per_output)
    return Scored(str(system), results, [group or key for _, group, key in rows])


def _style_contrasts(dataset: Dataset, contrasts: list[Contrast]) -> list[Contrast]:
    """Journal minus news, for each style corpus that was measured as the systems were."""
    used = {result.signature for contrast in contrasts for result in contrast.high.results.values()}
    sides: dict[str, dict[str, dict[str, Result]]] = defaultdict(lambda: {JOURNAL: {}, NEWS: {}})
    rows = StyleScore.objects.filter(corpus__project=dataset.project, signature__in=used)
    for row in rows.select_related("corpus").order_by("pk"):
        sides[row.corpus.name][row.side][row.metric] = Result(row.value, row.signature, row.per_sentence)
    return [
        Contrast(f"Journal − news ({name})", Scored(JOURNAL, side[JOURNAL]), Scored(NEWS, side[NEWS]))
        for name, side in sides.items()
    ]


def _warnings(newest: dict[System, dict[str, SystemScore]], scored: dict[System, Scored]) -> list[str]:
    warnings = []
    variants = defaultdict(set)
    for system, scores in newest.items():
        if any(score.outputs != len(scored[system].terms) for score in scores.values()):
            warnings.append(f"The outputs of {system} have changed since it was scored. Score it again.")
        for metric, score in scores.items():
            variants[metric].add(re.sub(r"\|nrefs:\w+", "", score.signature))
    warnings += [
        f"{METRICS[metric].label} was not computed the same way for every system. Score them together."
        for metric, signatures in variants.items()
        if len(signatures) > 1
    ]
    if len({frozenset(system.terms) for system in scored.values()}) > 1:
        warnings.append("These systems did not all run on the same sources, so compare their rows with care.")
    return warnings

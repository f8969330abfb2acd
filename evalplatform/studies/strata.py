"""Drawing the same number of paragraphs, or sources, for each value of a tag."""

from collections import defaultdict

from evalplatform.corpus.models import System
from evalplatform.studies.items import PlannedItem, seeded_number
from evalplatform.studies.models import Study

Unit = tuple[str, int | None]


def draw_strata(study: Study, items: list[PlannedItem]) -> tuple[list[PlannedItem], dict[str, int]]:
    """The items of the drawn units, and the strata that fell short with the number that they have."""
    units: dict[str, dict[Unit, None]] = defaultdict(dict, {stratum: {} for stratum in study.strata})
    deleted = {_unit(item) for item in items if _lacks_reference(item)}
    for item in items:
        stratum = item.tags.get(study.stratify_by, "")
        if stratum and (not study.strata or stratum in study.strata) and _unit(item) not in deleted:
            units[stratum][_unit(item)] = None
    drawn: set[Unit] = set()
    for found in units.values():
        drawn.update(
            sorted(found, key=lambda unit: seeded_number(study.seed, "unit", unit))[: study.per_stratum]
        )
    short = {stratum: len(found) for stratum, found in units.items() if len(found) < (study.per_stratum or 1)}
    return [item for item in items if _unit(item) in drawn], short


def _unit(item: PlannedItem) -> Unit:
    return item.source.key, item.span


def _lacks_reference(item: PlannedItem) -> bool:
    """Cripwell et al. (2023) rate only paragraphs that the reference kept."""
    return any(
        not text.strip() and any(output.system.kind == System.Kind.HUMAN for output in outputs)
        for text, outputs in zip(item.texts, item.outputs, strict=True)
    )

"""A document dataset's stored scores and timings, as the second paper's Tables 3 and 5."""

from collections import defaultdict
from dataclasses import dataclass

from evalplatform.corpus.models import Dataset
from evalplatform.modelling.generating import KINDS
from generation.metrics.base import Result
from generation.metrics.document_table import BOUNDS
from generation.metrics.tables import Scored


@dataclass
class Timing:
    system: str
    seconds: float = 0
    sentences: int = 0
    parameters: int | None = None

    @property
    def milliseconds(self) -> float:
        """For each source sentence."""
        return 1000 * self.seconds / self.sentences

    @property
    def millions(self) -> float | None:
        return self.parameters and self.parameters / 1e6


def timings(dataset: Dataset) -> list[Timing]:
    """Time spent generating, without loading the models, summed over each system's jobs."""
    found: dict[str, Timing] = {}
    jobs = dataset.project.jobs.filter(kind__in=KINDS, params__dataset=dataset.pk, result__sentences__gt=0)
    for params, result in jobs.values_list("params", "result"):
        timing = found.setdefault(params["system"], Timing(params["system"]))
        timing.seconds += result["seconds"]
        timing.sentences += result["sentences"]
        timing.parameters = result.get("parameters")
    existing = set(dataset.project.systems.values_list("name", flat=True))
    return [found[name] for name in sorted(found.keys() & existing)]


def bound_rows(dataset: Dataset, split: str) -> list[Scored]:
    """The Input and Reference rows."""
    rows = list(dataset.bound_scores.filter(split=split))
    scored_ids = {pk for row in rows for pk in row.per_source}
    sources = dataset.sources.order_by("pk").values_list("pk", "group", "key")
    groups = {str(pk): group or key for pk, group, key in sources if str(pk) in scored_ids}
    results: dict[str, dict[str, Result]] = defaultdict(dict)
    for row in rows:
        each = [row.per_source.get(pk) for pk in groups]
        results[row.row][row.metric] = Result(row.value, row.signature, each)
    return [Scored(label, results[label], list(groups.values())) for label in BOUNDS if label in results]

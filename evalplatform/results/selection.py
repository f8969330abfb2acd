"""Which of a study's ratings to analyse, and the analysis of them."""

from dataclasses import dataclass, replace
from functools import lru_cache

from evalplatform.results.analysis.evidence import Evidence, describe_chosen
from evalplatform.results.analysis.results import Analysis
from evalplatform.results.loading import load_evidence, ratings_version
from evalplatform.stats.compare import Method
from evalplatform.studies.models import Study


@dataclass(frozen=True)
class Selection:
    """`where` keeps one subgroup, and reads "split=level"."""

    raters: tuple[str, ...] = ()
    with_excluded: bool = False
    where: str = ""
    z_scores: bool = False

    def apply(self, evidence: Evidence) -> Evidence:
        scope = []
        if self.with_excluded and evidence.excluded_raters:
            scope.append("Excluded raters are included.")
        else:
            evidence = evidence.without_excluded()
        # A rater's z-scores come from all their ratings, whichever subgroup is looked at.
        evidence = evidence.standardised() if self.z_scores else evidence
        if self.raters:
            evidence = evidence.take(evidence.rows.rater.among(self.raters))
            scope.append(describe_chosen(self.raters, evidence.rows.rater.present()))
        if self.where:
            split, _, level = self.where.partition("=")
            scope.append(f"Only the subgroup {evidence.splits[split].title}: {level} is included.")
            evidence = evidence.where(split, level)
        return replace(evidence, scope=" ".join(scope))


def analyse_study(study: Study, method: Method | None = None, selection: Selection | None = None) -> Analysis:
    """The study's results. A mixed model is fitted on the spot, so pages go through `fits` instead."""
    return analyse_version(study, ratings_version(study), method or Method(), selection or Selection())


@lru_cache(maxsize=8)
def analyse_version(study: Study, version: str, method: Method, selection: Selection) -> Analysis:
    return Analysis(selection.apply(load_evidence(study, version)), method)

"""The aligned documents that a planner or a simplifier learns from."""

from typing import Any

from evalplatform.corpus.models import Dataset
from evalplatform.errors import Refusal
from evalplatform.jobs.models import Job
from evalplatform.jobs.run import JobRun
from evalplatform.modelling.datasets import require_kind
from evalplatform.modelling.documents.aligning import unaligned_outputs
from evalplatform.modelling.documents.parts import aligned_documents, aligned_references
from evalplatform.modelling.names import still_there
from generation.data.splits import DEV, TEST, TRAIN
from generation.training.interface import TrainingData


def check_documents(dataset: Dataset) -> None:
    require_kind(dataset, Dataset.Kind.DOCUMENTS)
    active = dataset.project.jobs.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    if aligning := active.filter(kind="align", params__dataset=dataset.pk).first():
        raise Refusal(f"{dataset.name} is still being aligned. Wait for job {aligning.pk}, or cancel it.")
    if not aligned_references(dataset).exists():
        advice = (
            "Align them first"
            if unaligned_outputs(dataset).exists()
            else "Import documents with simpler versions"
        )
        raise Refusal(f"{dataset.name} has no references that are aligned with their documents. {advice}.")
    for split in (TRAIN, DEV):
        if not aligned_references(dataset, split).exists():
            raise Refusal(
                f"{dataset.name} has no aligned references in its {split} split. "
                "Split its documents, or import more into that split."
            )


def document_data(run: JobRun) -> TrainingData[Any]:
    """The dev split validates. Only the planner is scored on the test split as it ends."""
    dataset = still_there(run.job.project.datasets.all(), run.params["data"], "dataset")
    if left_out := unaligned_outputs(dataset).count():
        run.log(f"{left_out:,} references are not aligned, and are left out.")
    splits = (TRAIN, DEV, TEST) if run.params["trainer"] == "planner" else (TRAIN, DEV)
    train, validation, *test = (list(aligned_documents(aligned_references(dataset, one))) for one in splits)
    return TrainingData(train, validation, test[0] if test else ())

"""Evaluating a trained planner on its own, against the labels of any dataset's references."""

from typing import Any

from evalplatform.accounts.models import User
from evalplatform.corpus.models import Dataset
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import start_job
from evalplatform.jobs.files import fetch_files
from evalplatform.jobs.models import Job
from evalplatform.jobs.run import JobRun
from evalplatform.modelling.documents.parts import aligned_documents, aligned_references
from evalplatform.modelling.models import TrainedModel
from evalplatform.modelling.names import still_there
from generation.data.splits import TEST
from generation.simplification.labels import OPERATIONS


def start_planner_evaluation(
    model: TrainedModel, dataset: Dataset, split: str = TEST, user: User | None = None
) -> Job:
    if model.trainer != "planner" or not model.is_ready:
        raise Refusal(f"{model.name} is not a trained planner.")
    if not aligned_references(dataset, split).exists():
        raise Refusal(f"{dataset.name} has no aligned references{split and f' in the split {split!r}'}.")
    params = {"trained": {"planner": model.pk}, "dataset": dataset.pk, "split": split}
    title = f"Evaluate {model.name} on {dataset.name} ({split or 'all documents'})"
    return start_job(dataset.project, "evaluate-planner", params, title=title, user=user)


def evaluate_planner(run: JobRun) -> dict[str, Any]:
    from generation.simplification.stages import Planning  # It imports torch.

    project = run.job.project
    model = still_there(project.trained_models.all(), run.params["trained"]["planner"], "trained model")
    dataset = still_there(project.datasets.all(), run.params["dataset"], "dataset")
    documents = list(aligned_documents(aligned_references(dataset, run.params["split"])))
    run.progress(0, len(documents), "Loading the model")
    metrics = Planning.load(str(fetch_files(model.folder))).evaluate(
        documents,
        dynamic=model.manifest["settings"]["context"] == "dynamic",
        report=lambda progress: run.progress(progress.step, progress.total_steps, "Planning"),
    )
    each = ", ".join(f"{name} {metrics[f'f1_{name}']:.3f}" for name in OPERATIONS)
    summary = (
        f"Macro F1 on {len(documents):,} documents is {metrics['macro_f1']:.3f} ({each}). "
        f"Always choosing the commonest operation gives {metrics['majority_macro_f1']:.3f}."
    )
    return {"metrics": metrics, "summary": summary}

"""Training a named model on terms, on aligned documents or on a style corpus."""

import json
import re
from collections.abc import Iterable
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from evalplatform.accounts.models import User
from evalplatform.corpus.models import Dataset, Output, System
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import start_job
from evalplatform.jobs.files import discard_files, publish_files
from evalplatform.jobs.models import Job
from evalplatform.jobs.run import JobRun
from evalplatform.modelling.curves import CurveRecorder, curves_of
from evalplatform.modelling.datasets import require_kind
from evalplatform.modelling.documents.training_data import check_documents, document_data
from evalplatform.modelling.model_names import configure_for_worker, prepare_settings
from evalplatform.modelling.models import StyleCorpus, TrainedModel, WordList
from evalplatform.modelling.names import free_name, still_there
from evalplatform.modelling.style import sentences_of
from generation.data.splits import DEV, TEST, TRAIN, seeded_rank
from generation.data.style import sample_balanced
from generation.data.terms import term_key
from generation.interface import Source
from generation.registry import get_trainer
from generation.training.interface import Pair, StyleSentence, TrainingData

# The paper's sample of each side of the style corpus.
SENTENCES_A_SIDE = {TRAIN: 50_000, DEV: 5_000, TEST: 5_000}
_DATA_NAMES = {
    "style": "style corpus",
    "definitions": "dataset of terms",
    "documents": "dataset of documents",
}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}")


@transaction.atomic
def start_training(
    data: Dataset | StyleCorpus,
    trainer: str,
    *,
    preset: str = "small",
    settings: dict[str, Any] | None = None,
    name: str = "",
    word_lists: Iterable[WordList] = (),
    user: User | None = None,
) -> Job:
    """Queue the training. The job's `trained_model` has its name at once, for later jobs to use."""
    project, spec = data.project, get_trainer(trainer)
    _check_data(data, trainer, spec.data)
    name = name or free_name(trainer, lambda one: not project.trained_models.filter(name=one).exists())
    if not _NAME.fullmatch(name):
        raise Refusal("A model's name takes up to 80 letters, digits, hyphens and underscores.")
    params = {
        "trainer": trainer,
        **prepare_settings(project, spec, preset, settings or {}, user),
        "data": data.pk,
        "data_name": data.name,
        "word_lists": [word_list.pk for word_list in word_lists],
    }
    job = start_job(project, "train", params, title=f"Train {name} on {data.name}", user=user)
    try:
        TrainedModel.objects.create(project=project, name=name, trainer=trainer, job=job)
    except IntegrityError:
        raise Refusal(f"There is already a model called {name}. Choose another name, or delete it.") from None
    return job


def _check_data(data: Dataset | StyleCorpus, trainer: str, needed: str) -> None:
    if isinstance(data, StyleCorpus) != (needed == "style"):
        raise Refusal(f"{trainer} trains on a {_DATA_NAMES[needed]}.")
    if isinstance(data, StyleCorpus):
        if not all(counts[DEV] for counts in data.counts.values()):
            raise Refusal(f"{data.name} is too small to validate on. Each side needs ten documents or more.")
        return
    if needed == "documents":
        check_documents(data)
        return
    require_kind(data, Dataset.Kind.TERMS)
    if _training_references(data).values("source").distinct().count() < 4:
        raise Refusal(
            f"{data.name} needs at least four terms with a reference in its train split. "
            "Import definitions, or split its terms."
        )
    if trainer == "bart-sd" and not data.sources.filter(split=TRAIN).exclude(context="").exists():
        raise Refusal(f"{data.name} has no support documents. Attach them first, or train bart-no-sd.")


def _training_references(dataset: Dataset) -> QuerySet[Output]:
    return Output.objects.filter(
        source__dataset=dataset, source__split=TRAIN, system__kind=System.Kind.HUMAN
    ).exclude(text="")


def train(run: JobRun) -> dict[str, Any]:
    model = TrainedModel.objects.filter(job=run.job).first()
    if model is None:
        raise Refusal("This job's model has been deleted.")
    spec = get_trainer(model.trainer)
    config = configure_for_worker(run, spec)
    run.progress(0, 1, "Preparing the data and loading the model")
    if spec.data == "documents":
        data = document_data(run)
    else:
        data = _style_data(run, config.seed) if spec.data == "style" else _definition_data(run, config.seed)
    run.log(f"{len(data.train):,} examples for training and {len(data.validation):,} for validation.")
    manifest = spec.train(config, data, model.folder, name=model.name, on_progress=CurveRecorder(run))
    publish_files(model.folder)
    # Through JSON text, which writes null for the NaN that neither database would keep.
    stored = json.loads(manifest.model_dump_json(exclude={"curve"}))
    with run.chunk():
        TrainedModel.objects.filter(pk=model.pk).update(manifest=stored)
        run.save_result(curves=curves_of(manifest.curve))
    return {
        "model": model.name,
        "metrics": stored["metrics"],
        "summary": _summary(model.name, stored["metrics"]),
    }


def _summary(name: str, metrics: dict[str, float | None]) -> str:
    labels = {"macro_f1": "macro F1", "accuracy": "accuracy", "validation_loss": "validation loss"}
    figures = [f"{label} {metrics[key]:.3f}" for key, label in labels.items() if metrics.get(key) is not None]
    return f"{name} is trained." + (f" Held out: {', '.join(figures)}." if figures else "")


def _definition_data(run: JobRun, seed: int) -> TrainingData[Any]:
    """As in the paper, a quarter of the train split validates, and dev is kept for comparing models."""
    dataset = still_there(run.job.project.datasets.all(), run.params["data"], "dataset")
    rows = _training_references(dataset).order_by("source_id", "pk")
    pairs = [
        Pair(Source(key, term, context), target)
        for key, term, context, target in rows.values_list(
            "source__key", "source__text", "source__context", "text"
        )
    ]
    terms = sorted({term_key(pair.source.text) for pair in pairs}, key=lambda term: seeded_rank(term, seed))
    held_out = set(terms[: max(1, len(terms) // 4)])
    return TrainingData(
        train=[pair for pair in pairs if term_key(pair.source.text) not in held_out],
        validation=[pair for pair in pairs if term_key(pair.source.text) in held_out],
    )


def _style_data(run: JobRun, seed: int) -> TrainingData[Any]:
    project = run.job.project
    sentences = sentences_of(still_there(project.style_corpora.all(), run.params["data"], "style corpus"))
    train, validation, test = (
        [StyleSentence(one.text, bool(one.label)) for one in sample_balanced(sentences, split, most, seed)]
        for split, most in SENTENCES_A_SIDE.items()
    )
    word_lists = [still_there(project.word_lists.all(), pk, "word list") for pk in run.params["word_lists"]]
    return TrainingData(train, validation, test, {one.kind: one.words for one in word_lists})


def delete_model(model: TrainedModel) -> None:
    """Free the model's disk space. Outputs that it wrote keep its name and checksum."""
    active = model.project.jobs.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    for job in active:
        if job.pk == model.job_id or model.pk in job.params.get("trained", {}).values():
            raise Refusal(f"{model.name} is in use by the job “{job.title}”. Cancel that first.")
    folder = model.folder
    model.delete()
    discard_files(folder)

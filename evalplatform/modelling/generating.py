"""Running a method over a dataset's sources, and storing its outputs chunk by chunk."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from django.db.models import QuerySet

from evalplatform.accounts.models import Project, User
from evalplatform.corpus.models import Dataset, Output, Source, System
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import start_job
from evalplatform.jobs.models import Job
from evalplatform.jobs.run import JobRun, storable
from evalplatform.modelling.documents.parts import aligned_references, document_sources, parts_of
from evalplatform.modelling.model_names import configure_for_worker, prepare_settings
from evalplatform.modelling.names import clean_name, free_name, still_there
from generation import interface
from generation.data.splits import seeded_rank
from generation.registry import MethodSpec, get_method

TASK_OF_KIND: dict[str, str] = {Dataset.Kind.TERMS: "definition", Dataset.Kind.DOCUMENTS: "simplification"}
KINDS = ("generate", "generate-remote")
FAILURES_KEPT = 100


@dataclass(frozen=True)
class Selection:
    """Which sources to run on. With one seed, a smaller sample is part of every larger one."""

    split: str = ""
    limit: int | None = None
    supported_only: bool = False
    seed: int = 0

    def source_ids(self, dataset: Dataset) -> list[int]:
        sources = dataset.sources.filter(split=self.split) if self.split else dataset.sources.all()
        if self.supported_only:
            sources = sources.exclude(context="")
        rows = list(sources.values_list("pk", "key"))
        if self.limit:
            rows = sorted(rows, key=lambda row: seeded_rank(row[1], self.seed))[: self.limit]
        return sorted(pk for pk, _ in rows)


def start_generation(
    dataset: Dataset,
    method: str,
    *,
    preset: str = "small",
    settings: dict[str, Any] | None = None,
    name: str = "",
    selection: Selection | None = None,
    user: User | None = None,
) -> Job:
    """Queue a method. A setting may name a trained model, even one that is still being trained.

    Under the name of a system with the same settings, only the sources that it lacks are run.
    """
    project, selection = dataset.project, selection or Selection()
    spec = get_method(method, TASK_OF_KIND[dataset.kind])
    params = {
        "method": spec.name,
        "task": spec.task,
        **prepare_settings(project, spec, preset, settings or {}, user),
    }
    _check_selection(dataset, spec, selection)
    config, usual = _config_of(params), spec.name
    if params["settings"].get("plan") == "oracle":
        _check_oracle(dataset, selection)
        usual += "-oracle"
    name = clean_name(name, "system") if name else free_name(usual, partial(_name_is_free, project, config))
    if not _name_is_free(project, config, name):
        raise Refusal(_name_taken(name))
    params |= {"dataset": dataset.pk, "selection": asdict(selection), "system": name}
    kind = "generate" if spec.runs_model else "generate-remote"
    return start_job(project, kind, params, title=f"Generate {name} for {dataset.name}", user=user)


def generate_missing(job: Job, user: User | None = None) -> Job:
    """Queue a finished job's settings again, for the sources that failed."""
    params = job.params
    return start_generation(
        still_there(job.project.datasets.all(), params["dataset"], "dataset"),
        params["method"],
        preset=params["preset"],
        settings=params["settings"],
        name=params["system"],
        selection=Selection(**params["selection"]),
        user=user,
    )


def _check_selection(dataset: Dataset, spec: MethodSpec, selection: Selection) -> None:
    if selection.limit is not None and selection.limit < 1:
        raise Refusal("The sample needs at least one source.")
    if (spec.needs_context or selection.supported_only) and not dataset.sources.exclude(context="").exists():
        raise Refusal(f"{dataset.name} has no support documents. Attach them first.")
    if not selection.source_ids(dataset):
        where = f" in the split {selection.split!r}" if selection.split else ""
        raise Refusal(f"{dataset.name} has no such sources{where}.")


def _check_oracle(dataset: Dataset, selection: Selection) -> None:
    aligned = set(aligned_references(dataset).values_list("source_id", flat=True))
    if aligned.isdisjoint(selection.source_ids(dataset)):
        raise Refusal(
            f"An oracle plan is read from an aligned reference, and these documents of {dataset.name} "
            "have none. Align the references first, or use a predicted plan."
        )


def _config_of(params: dict[str, Any]) -> dict[str, Any]:
    return {key: params[key] for key in ("method", "task", "settings", "trained")}


def _fits_stored_systems(project: Project, name: str, config: dict[str, Any]) -> bool:
    return name != System.REFERENCE_NAME and all(
        system.kind == System.Kind.GENERATED and system.config == config
        for system in project.systems.filter(name=name)
    )


def _name_is_free(project: Project, config: dict[str, Any], name: str) -> bool:
    waiting = project.jobs.filter(kind__in=KINDS, state__in=[Job.State.QUEUED, Job.State.RUNNING])
    return _fits_stored_systems(project, name, config) and all(
        _config_of(job.params) == config for job in waiting if job.params["system"] == name
    )


def _name_taken(name: str) -> str:
    return f"The system {name} was made another way. Choose another name, so that outputs are not mixed."


def generate(run: JobRun) -> dict[str, Any]:
    params, project = run.params, run.job.project
    dataset = still_there(project.datasets.all(), params["dataset"], "dataset")
    spec = get_method(params["method"], params["task"])
    if not _fits_stored_systems(project, params["system"], _config_of(params)):
        raise Refusal(_name_taken(params["system"]))
    wanted = Selection(**params["selection"]).source_ids(dataset)
    stored = set(outputs_of(run.job).values_list("source_id", flat=True))
    pending = [pk for pk in wanted if pk not in stored]
    kept = len(wanted) - len(pending)
    if kept:
        run.log(f"{kept:,} of {len(wanted):,} sources have outputs already.")
    run.save_result(dataset=dataset.pk, system=params["system"], failed=0, failures=[])
    if pending:
        config = configure_for_worker(run, spec)
        run.progress(kept, len(wanted), "Loading the model, and downloading it if this is its first use")
        method = spec.load(config)
        if dataset.kind == Dataset.Kind.DOCUMENTS:
            from generation.devices import choose_device  # It imports torch.

            run.save_result(parameters=method.provenance.get("parameters"), device=choose_device().type)
        for start in range(0, len(pending), spec.chunk_size):
            run.progress(kept + start, len(wanted), "Generating")
            _generate_chunk(run, method, dataset, pending[start : start + spec.chunk_size])
    failed, failures = run.job.result["failed"], run.job.result["failures"]
    if failed and failed == len(wanted):
        raise Refusal(f"Every source failed. {failures[0]['source']}: {failures[0]['error']}")
    summary = f"{params['system']} has outputs for {len(wanted) - failed:,} of {len(wanted):,} sources."
    return {"sources": len(wanted), "summary": summary}


def outputs_of(job: Job) -> QuerySet[Output]:
    """What the job's system has for the job's dataset, whichever job wrote it."""
    return Output.objects.filter(
        system__project=job.project, system__name=job.params["system"], source__dataset=job.params["dataset"]
    )


def _generate_chunk(run: JobRun, method: interface.Method[Any], dataset: Dataset, ids: list[int]) -> None:
    sources = list(dataset.sources.filter(pk__in=ids).order_by("pk").prefetch_related("segments"))
    batch: Sequence[interface.Source] = (
        document_sources(dataset, sources)
        if dataset.kind == Dataset.Kind.DOCUMENTS
        else [interface.Source(source.key, source.text, source.context) for source in sources]
    )
    started = time.perf_counter()
    results = method.generate(batch)
    seconds = time.perf_counter() - started
    failures = [{"source": result.key, "error": storable(result.error)} for result in results if result.error]
    done = [source for source, result in zip(sources, results, strict=True) if not result.error]
    with run.chunk():
        _store(run, sources, results)
        for failure in failures:
            run.log(f"{failure['source']} failed: {failure['error']}")
        so_far = run.job.result
        run.save_result(
            failed=so_far["failed"] + len(failures),
            failures=(so_far["failures"] + failures)[:FAILURES_KEPT],
            seconds=so_far.get("seconds", 0) + seconds,
            sentences=so_far.get("sentences", 0) + sum(len(source.segments.all()) for source in done),
        )


def _store(run: JobRun, sources: Sequence[Source], results: Sequence[interface.Result]) -> None:
    conditions = {output.condition for result in results for output in result.outputs}
    systems = {condition: _system(run, condition) for condition in sorted(conditions)}
    rows = [
        Output(
            system=systems[output.condition],
            source=source,
            sample=output.sample,
            text=storable(output.text),
            parts=parts_of(output),
            provenance={
                **output.provenance,
                "details": {name: value for name, value in output.details.items() if name != "alignment"},
                "job": run.job.pk,
            },
        )
        for source, result in zip(sources, results, strict=True)
        for output in result.outputs
    ]
    # Another job with the same settings may have got there first.
    Output.objects.bulk_create(rows, 200, ignore_conflicts=True)


def _system(run: JobRun, condition: str) -> System:
    """Made with its first output, so that a job which fails to load leaves no empty system behind."""
    config = _config_of(run.params)
    system, _ = System.objects.get_or_create(
        project=run.job.project,
        name=run.params["system"],
        condition=condition,
        defaults={"kind": System.Kind.GENERATED, "config": config},
    )
    if system.config != config:
        raise Refusal(_name_taken(system.name))
    return system

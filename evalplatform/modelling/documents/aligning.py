"""Aligning references and outputs with their documents by sentence embeddings, which also labels them."""

from itertools import groupby
from typing import Any

from django.db.models import QuerySet

from evalplatform.accounts.models import User
from evalplatform.corpus.models import Dataset, Output, System
from evalplatform.corpus.segments import output_paragraphs
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import start_job
from evalplatform.jobs.models import Job
from evalplatform.jobs.run import JobRun
from evalplatform.modelling.datasets import require_kind
from evalplatform.modelling.documents.parts import make_parts
from evalplatform.modelling.names import still_there
from generation.data.alignment import Embed, Rewriting, align_by_embeddings
from generation.errors import GenerationError
from generation.registry import get_trainer
from generation.sentences import split_paragraphs, split_sentences
from generation.simplification.labels import label_sentence


def unaligned_outputs(dataset: Dataset, references_only: bool = True) -> QuerySet[Output]:
    outputs = Output.objects.filter(source__dataset=dataset)
    if references_only:
        outputs = outputs.filter(system__kind=System.Kind.HUMAN)
    return outputs.exclude(pk__in=outputs.filter(parts__0__has_key="sentences").values("pk"))


def start_alignment(
    dataset: Dataset, *, references_only: bool = True, preset: str = "small", user: User | None = None
) -> Job:
    """Queue the alignment of what has none yet, with the sentence embedder of the planner's preset."""
    require_kind(dataset, Dataset.Kind.DOCUMENTS)
    if not unaligned_outputs(dataset, references_only).exists():
        raise Refusal(f"{dataset.name} has nothing that is not aligned already.")
    embedder = get_trainer("planner").configure(preset).embedder
    params = {"dataset": dataset.pk, "references_only": references_only, "embedder": embedder}
    return start_job(
        dataset.project, "align", params, title=f"Align the sentences of {dataset.name}", user=user
    )


def align(run: JobRun) -> dict[str, Any]:
    dataset = still_there(run.job.project.datasets.all(), run.params["dataset"], "dataset")
    waiting = unaligned_outputs(dataset, run.params["references_only"])
    pending = list(waiting.order_by("source_id").values_list("pk", flat=True))
    run.progress(0, len(pending), "Loading the model, and downloading it if this is its first use")
    embed, name = load_embed(run.params["embedder"])
    failed = 0
    for done, pk in enumerate(pending):
        run.progress(done, len(pending), "Aligning")
        output = still_there(Output.objects.select_related("source"), pk, "output")
        try:
            parts = _aligned_parts(output, embed, name)
        except GenerationError as error:
            failed += 1
            run.log(f"{output.source.key} was not aligned: {error}")
            continue
        with run.chunk():
            # The text is never changed: the parts only say where each stretch of it belongs.
            Output.objects.filter(pk=pk).update(parts=parts)
    return {"dataset": dataset.pk, "summary": f"Aligned {len(pending) - failed:,} of {len(pending):,} texts."}


def load_embed(reference: str) -> tuple[Embed, str]:
    try:
        from generation.simplification.embedding import load_embedder  # It imports torch.
    except ModuleNotFoundError as error:
        raise Refusal('Aligning runs a model, which needs: pip install ".[generation]"') from error
    embedder = load_embedder(reference)
    record = embedder.loaded.record
    return lambda sentences: embedder.embed(sentences).numpy(), f"{record['name']}@{record['revision'][:8]}"


def sentences_in(text: str) -> list[str]:
    return [sentence for paragraph in split_paragraphs(text) for sentence in split_sentences(paragraph)]


def _aligned_parts(output: Output, embed: Embed, aligned_by: str) -> list[dict[str, Any]]:
    segments = list(output.source.segments.all())
    rewritings: list[Rewriting] = []
    if output.parts:
        # Its paragraphs are known, and studies may have cut it by them, so they stay as they are.
        runs = [[one.text for one in run] for _, run in groupby(segments, key=lambda one: one.paragraph)]
        for sentences, text in zip(runs, output_paragraphs(output, len(runs)) or [], strict=True):
            rewritings += align_by_embeddings(sentences, sentences_in(text), embed)
    else:
        rewritings = align_by_embeddings([one.text for one in segments], sentences_in(output.text), embed)
    entries = [
        {"output": one.texts, "operation": label_sentence(segment.text, one.aligned)}
        | ({"added": one.added} if one.added else {})
        for segment, one in zip(segments, rewritings, strict=True)
    ]
    return make_parts([segment.paragraph for segment in segments], entries, aligned_by)

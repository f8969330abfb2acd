import pytest

from evalplatform.corpus.models import Output, System
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import cancel_job, retry_job
from evalplatform.jobs.models import Job
from evalplatform.modelling.generating import Selection, generate_missing, start_generation
from generation.errors import SettingsError
from tests.factories import make_corpus


def written(name="few-shot"):
    rows = Output.objects.filter(system__name=name).order_by("source_id", "system__condition")
    return list(rows.values_list("source__key", "text"))


ALL = [(f"s{n}", f"about term {n}") for n in range(10)]


def test_every_term_gets_an_output_that_records_how_it_was_made(terms, echo, finish):
    job = finish(start_generation(terms, "few-shot", settings={"seed": 7}))
    assert (job.state, job.queue, job.progress, written()) == ("done", "gpu", 10, ALL)
    provenance = Output.objects.filter(system__kind="generated").first().provenance
    assert (provenance["method"], provenance["seed"], provenance["job"]) == ("few-shot", 7, job.pk)
    assert provenance["settings"]["model"] == "distilbert/distilgpt2"


def test_a_remote_model_waits_on_the_cpu_queue(terms):
    assert start_generation(terms, "remote", settings={"model": "any"}).queue == "cpu"


def test_one_failing_term_does_not_lose_the_others_and_can_be_tried_again(terms, echo, finish):
    echo.failing = {"s2"}
    job = finish(start_generation(terms, "few-shot"))
    assert (job.state, written()) == ("done", ALL[:2] + ALL[3:])
    assert job.result["failures"] == [{"source": "s2", "error": "It has no meaning."}]
    echo.failing, echo.seen = set(), []
    assert finish(generate_missing(job)).result["failed"] == 0
    assert (echo.seen, written()) == (["s2"], ALL)


def test_a_job_in_which_every_term_fails_is_a_failure_and_leaves_no_system(terms, echo, finish):
    echo.failing = {key for key, _ in ALL}
    job = finish(start_generation(terms, "few-shot"))
    assert (job.state, job.error) == ("failed", "Every source failed. s0: It has no meaning.")
    assert not System.objects.filter(kind="generated").exists()


def test_a_cancelled_job_keeps_its_chunks_and_a_retry_does_only_the_rest(terms, echo, finish, monkeypatch):
    monkeypatch.setattr("evalplatform.jobs.run.PROGRESS_EVERY_SECONDS", 0)
    job = start_generation(terms, "few-shot")
    echo.before_batch = lambda: cancel_job(job)
    assert (finish(job).state, written()) == ("cancelled", ALL[:4])
    echo.before_batch = lambda: None
    retry_job(job)
    assert (finish(job).state, written()) == ("done", ALL)
    assert echo.seen == [key for key, _ in ALL]


def test_a_worker_that_has_been_replaced_stores_nothing(terms, echo, finish):
    job = start_generation(terms, "few-shot")
    echo.before_batch = lambda: Job.objects.filter(pk=job.pk).update(attempt=99)
    assert (finish(job).state, written()) == ("running", [])


def test_a_model_that_cannot_be_downloaded_is_named(terms, finish, monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("generation.loading.hf_hub_download", offline)
    job = finish(start_generation(terms, "few-shot", settings={"model": "nobody/nothing"}))
    assert job.state == "failed"
    assert "'nobody/nothing' could not be downloaded" in job.error
    assert not System.objects.filter(kind="generated").exists()


def test_other_settings_never_share_a_systems_name(terms, echo, finish):
    first = start_generation(terms, "few-shot")
    assert start_generation(terms, "few-shot", settings={"seed": 1}).params["system"] == "few-shot-2"
    finish(first)
    assert start_generation(terms, "few-shot").params["system"] == "few-shot"
    for taken in ("few-shot", "Reference"):
        with pytest.raises(Refusal, match="was made another way"):
            start_generation(terms, "few-shot", settings={"seed": 2}, name=taken)


def test_a_sample_is_seeded_and_a_smaller_one_lies_within_a_larger(terms):
    three, six = (set(Selection(limit=size).source_ids(terms)) for size in (3, 6))
    assert len(three) == 3
    assert three < six != set(Selection(limit=6, seed=1).source_ids(terms))
    assert len(Selection(split="test", limit=6).source_ids(terms)) == 2


def test_faults_are_refused_before_anything_is_queued(terms):
    terms.sources.update(context="")
    with pytest.raises(Refusal, match="no support documents"):
        start_generation(terms, "extractive")
    with pytest.raises(Refusal, match="no such sources in the split 'dev'"):
        start_generation(terms, "few-shot", selection=Selection("dev"))
    with pytest.raises(Refusal, match="Train one with bart-no-sd first"):
        start_generation(terms, "bart-no-sd")
    with pytest.raises(SettingsError, match="top_p"):
        start_generation(terms, "few-shot", settings={"top_p": 2})
    assert not Job.objects.exists()


def test_documents_keep_their_paragraphs(project, echo, finish):
    documents, _ = make_corpus(project, sources=1, systems=(), kind="documents")
    finish(start_generation(documents, "prompted"))
    assert [(part["paragraph"], part["text"]) for part in Output.objects.get().parts] == [
        (0, "DOCUMENT 0 OPENS HERE. IT GOES ON."),
        (1, "DOCUMENT 0 ENDS HERE."),
    ]


@pytest.mark.model
def test_a_real_model_defines_a_term(terms, finish):
    terms.sources.filter(key="s9").update(text="water")
    job = finish(
        start_generation(terms, "prompted", settings={"max_new_tokens": 16}, selection=Selection("test"))
    )
    output = Output.objects.get(system__name="prompted", source__key="s9")
    assert (job.state, job.result["failed"]) == ("done", 0)
    assert "water" in output.text.lower()
    assert len(output.provenance["models"]["model"]["revision"]) == 40

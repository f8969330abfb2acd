import math

import pytest

from evalplatform.corpus.models import Output
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import cancel_job, retry_job
from evalplatform.jobs.runner import run_job
from evalplatform.modelling import curves
from evalplatform.modelling.generating import Selection, start_generation
from evalplatform.modelling.models import TrainedModel, WordList
from evalplatform.modelling.training import delete_model, start_training
from generation.errors import GenerationError
from generation.specs import TrainerSpec
from generation.training.interface import Progress


def train_bart(terms, folders, **options):
    settings = {
        "base_model": folders["bart"],
        "max_steps": 6,
        "batch_size": 2,
        "checkpoint_steps": 2,
        "epochs": 9,
    }
    return start_training(terms, "bart-sd", settings=settings, **options)


def test_training_gives_a_named_model_with_a_manifest_and_curves(
    terms, folders, finish, client_of, researcher
):
    job = finish(train_bart(terms, folders, name="tiny"))
    model = TrainedModel.objects.get(name="tiny")
    assert (job.state, job.queue, model.manifest["trainer"]) == ("done", "gpu", "bart-sd"), job.error
    assert (model.manifest["examples"]["train"], model.manifest["examples"]["validation"]) == (6, 2)
    [curve] = job.result["curves"]
    assert [step for step, _ in curve["train"]] == [1, 2, 3, 4, 5, 6]
    assert [step for step, _ in curve["validation"]][-3:] == [2, 4, 6]

    client, image = client_of(researcher), f"/p/plain-words/models/loss/{job.pk}/0.svg"
    assert image in client.get(job.get_absolute_url()).text
    assert b"<svg" in client.get(image).content
    assert client.get(image.replace("0.svg", "1.svg")).status_code == 404
    assert model.manifest["sha256"] in client.get(model.get_absolute_url()).text
    assert client.get(f"{model.get_absolute_url()}manifest.json").json() == model.manifest

    delete_model(model)
    assert not model.folder.exists()


def test_a_stopped_training_resumes_from_its_checkpoint_to_the_same_weights(
    terms, folders, finish, monkeypatch
):
    whole = finish(train_bart(terms, folders)).trained_model
    monkeypatch.setattr("evalplatform.jobs.run.PROGRESS_EVERY_SECONDS", 0)
    job, steps, record = train_bart(terms, folders), [], curves.CurveRecorder.__call__

    def cancel_at_step_five(recorder, progress):
        if progress.train_loss is not None:
            steps.append(progress.step)
            if steps == [1, 2, 3, 4, 5]:
                cancel_job(job)
        record(recorder, progress)

    monkeypatch.setattr(curves.CurveRecorder, "__call__", cancel_at_step_five)
    assert finish(job).state == "cancelled"
    retry_job(job)
    resumed = finish(job).trained_model
    assert (steps, resumed.name) == ([1, 2, 3, 4, 5, 5, 6], "bart-sd-2")
    assert resumed.manifest["metrics"] == pytest.approx(whole.manifest["metrics"])
    assert [step for step, _ in job.result["curves"][0]["train"]] == [1, 2, 3, 4, 5, 6]


def test_reranking_queued_with_its_discriminator_trains_that_first(terms, corpus, folders):
    words = WordList.objects.create(project=terms.project, name="avl", kind="academic", words=["attenuate"])
    training = start_training(
        corpus, "rerank-svm", settings={"perplexity_model": folders["gpt2"]}, word_lists=[words]
    )
    settings = {
        "generator": "few-shot",
        "model": folders["gpt2"],
        "discriminator": "rerank-svm",
        "pool_size": 4,
    }
    settings |= {"samples": 2, "max_new_tokens": 8, "generator_settings": {"examples": "dew: Water."}}
    job = start_generation(terms, "rerank-svm", settings=settings, selection=Selection("test"))
    with pytest.raises(Refusal, match="in use"):
        delete_model(training.trained_model)
    run_job(job.pk)
    job.refresh_from_db()
    outputs = Output.objects.filter(system__name="rerank-svm", source__key="s9")
    assert job.state == "done", job.error
    assert sorted(outputs.values_list("system__condition", "sample")) == [
        ("high", 0),
        ("high", 1),
        ("low", 0),
        ("low", 1),
    ]
    assert str(training.trained_model.folder) not in str(outputs[0].provenance)
    assert TrainedModel.objects.get().manifest["metrics"]["accuracy"] == 1


def test_no_held_out_term_reaches_the_trainer(terms, finish, monkeypatch):
    given = []

    def capture(spec, config, data, *arguments, **options):
        given.append(data)
        raise GenerationError("Enough.")

    monkeypatch.setattr(TrainerSpec, "train", capture)
    terms.sources.filter(key="s0").update(split="dev")
    job = finish(start_training(terms, "bart-no-sd"))
    train, validation = (
        {pair.source.key for pair in pairs} for pairs in (given[0].train, given[0].validation)
    )
    assert (train | validation, train & validation) == ({f"s{n}" for n in range(1, 8)}, set())
    assert (job.error, job.trained_model.is_ready) == ("Enough.", False)


def test_unfit_data_and_names_are_refused_before_anything_is_queued(terms, corpus):
    start_training(corpus, "gedi", name="taken")
    terms.sources.update(context="")
    for data, trainer, name, message in (
        (terms, "gedi", "", "trains on a style corpus"),
        (corpus, "bart-sd", "", "trains on a dataset of terms"),
        (terms, "bart-sd", "", "no support documents"),
        (corpus, "gedi", "taken", "already a model called taken"),
        (corpus, "gedi", "../up", "letters, digits"),
    ):
        with pytest.raises(Refusal, match=message):
            start_training(data, trainer, name=name)
    terms.sources.update(split="")
    with pytest.raises(Refusal, match="train split"):
        start_training(terms, "bart-no-sd")
    assert terms.project.jobs.count() == 1


def test_long_curves_are_thinned_keep_their_last_point_and_drop_what_json_cannot_hold():
    steps = [Progress("training", step, 5000, 1 / step) for step in range(1, 5001)]
    [curve] = curves.curves_of(
        [*steps, Progress("training", 5001, 5001, math.nan), Progress("testing", 1, 2)]
    )
    assert 200 < len(curve["train"]) <= curves.MOST_POINTS
    assert curve["train"][-1] == [5000, 0.0002]

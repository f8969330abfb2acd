"""Training and generating as jobs, on tiny models."""

import io
import json

import pytest
from django.core.management import call_command
from lxml import html

from evalplatform.corpus.models import Output
from evalplatform.errors import Refusal
from evalplatform.jobs.models import Job
from evalplatform.modelling.documents.aligning import start_alignment
from evalplatform.modelling.documents.parts import aligned_documents, aligned_references, entries_of
from evalplatform.modelling.generating import Selection, start_generation
from evalplatform.modelling.models import TrainedModel
from evalplatform.modelling.training import start_training
from generation.registry import TRAINERS, load_method
from tests.modelling.browsing import send_form, url
from tests.modelling.documents.files import PLAN

FAST = {"learning_rate": 6e-3, "max_input_tokens": 96, "schedule": "constant", "warmup_steps": 0}


def command(*arguments, **settings):
    printed = io.StringIO()
    changes = [f"--set={name}={value}" for name, value in settings.items()]
    call_command(*arguments, *changes, "--dataset=Stories", "--json", stdout=printed)
    return json.loads(printed.getvalue())


@pytest.mark.once
@pytest.mark.django_db(transaction=True)
def test_a_planner_and_a_simplifier_are_trained_and_run_with_each_kind_of_plan(
    client, stories, folders, encoder, run_jobs
):
    planner = command("train", "planner", base_model=encoder, embedder=encoder, epochs=30, **FAST)
    assert (planner["metrics"]["macro_f1"], planner["metrics"]["majority_accuracy"]) == (1, 0.25)
    model = TrainedModel.objects.get()
    assert model.manifest["examples"] == {"train": 8, "validation": 1, "test": 1}
    assert command("evaluate_planner", "planner", "--split=dev")["metrics"]["f1_split"] == 1
    job_page = send_form(client, url("model-evaluate", model.pk)).url
    run_jobs()
    for page in (job_page, model.get_absolute_url()):
        scores = html.fromstring(client.get(page).text).xpath("//tbody/tr[1]/td/text()")
        assert scores == ["1.000"] * 6

    command("train", "pg-dyn", base_model=folders["bart"], epochs=12, **FAST)
    decoding = {"min_new_tokens": 3, "max_new_tokens": 5}
    folder = str(TrainedModel.objects.get(name="pg-dyn").folder)
    documents = aligned_documents(aligned_references(stories, "test"))
    method = load_method("pg-dyn", "small", model=folder, plan="oracle", **decoding)
    [[direct]] = method.generate_batch([document.as_source() for document in documents])
    for plan, name in (("predicted", "pg-dyn"), ("oracle", "pg-dyn-oracle")):
        settings = {"model": "pg-dyn", "planner": "planner", "plan": plan, **decoding}
        done = command("generate", "pg-dyn", "--split=test", **settings)
        assert (done["system"], done["sentences"], done["failed"]) == (name, 4, 0)
        output = Output.objects.get(system__name=name)
        details = output.provenance["details"]
        assert (details["plan"], details["plan_source"], details["level"]) == (PLAN, plan, 2)
        assert output.text == direct.text != ""
        assert [part["text"] for part in output.parts] == [part.text for part in direct.parts]
        assert [entry["output"] for entry in entries_of(output)] == [
            one["output"] for one in direct.details["alignment"]
        ]
        assert ("planner" in output.provenance["models"]) == (plan == "predicted")
    predicted, oracle = Job.objects.filter(kind="generate").order_by("pk")
    assert predicted.result["parameters"] > oracle.result["parameters"] > 0
    [link] = html.fromstring(client.get(oracle.get_absolute_url()).text).xpath("//article//a/@href")
    assert "The plan is the reference’s." in client.get(link).text


def test_every_document_trainers_untouched_form_queues_its_preset(client, stories):
    # Each queued model is offered to the forms after it, and must not displace the pretrained one.
    for spec in (spec for spec in TRAINERS if spec.data == "documents"):
        assert send_form(client, url("model-train", spec.name)).status_code == 302, spec.name
        assert Job.objects.first().params["settings"] == spec.configure("small").model_dump(mode="json")


def test_the_form_needs_a_planner_only_for_a_predicted_plan(client, stories):
    TrainedModel.objects.create(
        project=stories.project, name="mine", trainer="pg-dyn", manifest={"name": "mine"}
    )
    address = url("generate", stories.pk, "pg-dyn")
    assert "a predicted plan needs a planner" in send_form(client, address).text
    assert send_form(client, address, **{"setting-plan": "oracle"}).status_code == 302


def test_missing_data_is_refused_before_anything_is_queued(stories, terms):
    with pytest.raises(Refusal, match="Terms holds terms, and this needs a dataset of documents"):
        start_training(terms, "planner")
    stories.sources.filter(split="dev").update(split="")
    with pytest.raises(Refusal, match="no aligned references in its dev split"):
        start_training(stories, "bart-sent")
    Output.objects.update(parts=[])
    with pytest.raises(Refusal, match="Align them first"):
        start_training(stories, "planner")
    with pytest.raises(Refusal, match="An oracle plan is read from an aligned reference"):
        start_generation(
            stories, "pg-dyn", preset="paper", settings={"plan": "oracle"}, selection=Selection("test")
        )
    aligning = start_alignment(stories)
    with pytest.raises(Refusal, match=f"still being aligned. Wait for job {aligning.pk}"):
        start_training(stories, "planner")
    assert not TrainedModel.objects.exists()


@pytest.mark.once
def test_a_models_embeddings_align_a_sentence_with_itself(stories, encoder, finish):
    reference = stories.sources.get(key="0/0-2").outputs.get()
    Output.objects.filter(pk=reference.pk).update(parts=[], text=reference.source.text)
    job = start_alignment(stories)
    Job.objects.filter(pk=job.pk).update(params=job.params | {"embedder": encoder})
    assert finish(job).result["summary"] == "Aligned 1 of 1 texts."
    reference.refresh_from_db()
    assert [entry["operation"] for entry in entries_of(reference)] == ["copy"] * 4

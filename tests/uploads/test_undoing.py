import pytest

from evalplatform.corpus.models import Dataset, Output, Score, Segment, Source, System
from evalplatform.errors import Refusal
from evalplatform.studies.lifecycle import create_study, launch_study
from evalplatform.studies.models import Item, Participant, Rating, Study
from evalplatform.uploads.undoing import undo_upload
from tests.uploads.helpers import OUTPUTS, counts, send, stored_ratings

RATINGS = "rater,output_id,fluency\n{},a1,2\n"


def test_undoing_in_reverse_order_empties_the_project(project):
    texts, ratings = send(project, OUTPUTS, dataset_kind="documents"), send(project, RATINGS.format("r"))
    Score.objects.create(output=Output.objects.first(), metric="m", signature="s", value=1)
    undo_upload(ratings)
    undo_upload(texts)
    models = (Dataset, Source, Segment, System, Output, Score, Study, Item, Rating, Participant)
    assert [model for model in models if model.objects.exists()] == []
    assert [upload.state for upload in project.uploads.all()] == ["undone", "undone"]
    assert counts(send(project, OUTPUTS))["outputs"] == (4, 0, 0)


def test_undoing_removes_only_what_the_upload_added(project):
    send(project, OUTPUTS)
    send(project, RATINGS.format("r"))
    undo_upload(send(project, OUTPUTS + "2,moraine,C,c2,Gravel.\n"))
    undo_upload(send(project, RATINGS.format("r") + "q,a1,3\n"))
    assert (Output.objects.count(), System.objects.count(), Item.objects.get().held) == (4, 2, 1)
    assert stored_ratings() == [("r", "a1", {"fluency": 2})]


def test_texts_that_a_study_rates_cannot_be_undone(project):
    upload = send(project, OUTPUTS)
    launch_study(create_study(project, "Live", "factuality", Dataset.objects.get(), System.objects.all()))
    with pytest.raises(Refusal, match="The study “Live” rates its texts"):
        undo_upload(upload)
    assert Output.objects.count() == 4


def test_items_that_others_have_rated_since_cannot_be_undone(project):
    send(project, OUTPUTS)
    first = send(project, RATINGS.format("r"))
    send(project, RATINGS.format("q"))
    with pytest.raises(Refusal, match="rated since"):
        undo_upload(first)


def test_sources_that_got_outputs_since_cannot_be_undone(project):
    terms = send(project, "source_id,term\n1,ion\n")
    send(project, "source_id,system,output\n1,Later,x\n")
    with pytest.raises(Refusal, match="outputs from “Later”"):
        undo_upload(terms)

import io
import json
from collections import Counter

import pytest
from django.core.management import call_command
from lxml import html

from evalplatform.corpus.models import Batch, Output, Segment, Source
from evalplatform.errors import Refusal
from evalplatform.jobs.actions import retry_job
from evalplatform.modelling.datasets import split_dataset
from evalplatform.modelling.documents import importing
from evalplatform.modelling.documents.aligning import start_alignment
from evalplatform.modelling.documents.parts import aligned_documents, aligned_references, entries_of
from tests.modelling.browsing import send_form, url
from tests.modelling.documents.files import PLAN, sentence_file, write_csv

HARD = "The old mill stood by the river and the mill ground corn. Taxes were onerous.\n\nIt burned in 1900."
EASY = "The old mill stood by the river. The mill ground corn. Bread is nice.\n\nIt burned in 1900."


def splits_by_article():
    return set(Source.objects.values_list("group", "split"))


def test_labels_are_derived_and_the_reference_keeps_its_alignment(stories):
    source = stories.sources.get(key="3/0-2")
    reference = source.outputs.get()
    assert source.text == (
        "The dog 3 can go. Vapour condenses at night.\n\nIce grows and falls. Magma reaches the surface."
    )
    assert source.meta == {"title": "Story 3", "level": 2, "transition": "0-2", "degree": "minor"}
    assert (reference.system.kind, reference.text) == (
        "human",
        "The dog 3 can go.\n\nIce grows. It falls. Hot rock flows.",
    )
    assert [entry["operation"] for entry in entries_of(reference)] == PLAN
    assert Counter(stories.sources.values_list("split", flat=True)) == {"train": 8, "dev": 1, "test": 1}


def test_all_levels_of_an_article_stay_in_one_split_even_across_imports(imported, tmp_path):
    imported(sentence_file(tmp_path / "a.csv", levels=[(0, 2), (1, 4)]))
    before = splits_by_article()
    job = imported(sentence_file(tmp_path / "b.csv", levels=[(0, 2), (0, 3)]), split="test")
    assert (job.result["read"], job.result["added"]) == (20, 10)
    assert splits_by_article() == before
    assert len(before) == 10


def test_splitting_later_also_goes_by_article(project, imported, tmp_path):
    imported(sentence_file(tmp_path / "a.csv", levels=[(0, 2), (1, 4), (2, 3)]))
    Source.objects.update(split="")
    assert split_dataset(project.datasets.get()) == "Split 30 documents."
    assert Counter(split for _, split in splits_by_article()) == {"train": 8, "dev": 1, "test": 1}


def test_an_import_that_stopped_halfway_ends_as_one_that_did_not(imported, finish, tmp_path, monkeypatch):
    file, store = sentence_file(tmp_path / "a.csv", articles=20), importing._store
    imported(file, name="Whole")

    def fail_on_the_second_chunk(dataset, *rest):
        if dataset.sources.exists():
            raise Refusal("The disk is full.")
        store(dataset, *rest)

    monkeypatch.setattr(importing, "_PAIRS_A_CHUNK", 7)
    monkeypatch.setattr(importing, "_store", fail_on_the_second_chunk)
    job = imported(file)
    assert (job.state, Source.objects.count()) == ("failed", 27)
    monkeypatch.setattr(importing, "_store", store)
    retry_job(job)
    assert finish(job).result["added"] == 20
    assert (Source.objects.count(), Segment.objects.count(), Batch.objects.count()) == (40, 160, 2)
    assert len(splits_by_article()) == 20


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("a.csv", "pair_id,complex,simple\n1,Hard.,Easy.\n1,Other.,Easy.", "Two different pairs have the id"),
        ("a.csv", "pair_id,complex,simple\n1,Hard.,Easy.\n1,Hard.,Other.", "Two different pairs have the id"),
        ("a.csv", "complex,simple\nHard.,Easy.\n<s>,Easy.", "line 3: complex is empty"),
        ("a.csv", "complex,simple,s_level\nHard.,Easy.,7", "reading levels run from 0 to 4"),
        ("a.csv", "term,definition\nreef,A ridge.", "expected the columns complex and simple"),
        ("a.csv", "article,level,text\nMill,hard,A mill.", "line 2: the level"),
        ("a.csv", "article,level,text\nMill,0,A mill.", "No article in these files has two reading levels"),
        ("notes.txt", "A mill.", "must end in its level"),
        ("ADV-ELE.txt", "A mill.\nA mill.\n*******", "loose sentence pairs"),
    ],
)
def test_a_bad_file_is_explained_and_nothing_is_stored(project, imported, tmp_path, name, text, error):
    (tmp_path / name).write_text(text)
    assert error in imported(tmp_path / name).error
    assert not project.datasets.exists()


def test_documents_do_not_go_into_a_dataset_of_terms(terms, imported, tmp_path):
    with pytest.raises(Refusal, match="Terms holds terms"):
        imported(sentence_file(tmp_path / "a.csv"), name="Terms")


@pytest.mark.parametrize("layout", ["pairs", "a version a row", "a level a column", "a version a file"])
def test_unaligned_pairs_are_aligned_by_embeddings_in_each_layout(project, bag_of_words, tmp_path, layout):
    folder = tmp_path / "articles"
    folder.mkdir()
    if layout == "pairs":
        write_csv(
            folder / "a.csv",
            ["title", "complex", "simple", "c_level", "s_level"],
            [["Mill", HARD, EASY, 0, 2]],
        )
    elif layout == "a version a row":
        write_csv(folder / "a.csv", ["article", "level", "text"], [["Mill", 2, EASY], ["MILL ", 0, HARD]])
    elif layout == "a level a column":
        rows = zip(EASY.split("\n\n"), HARD.split("\n\n"), strict=True)
        write_csv(folder / "Mill.csv", ["Elementary", "Advanced "], rows)
    else:
        (folder / "Mill-adv.txt").write_text(f"Advanced\n{HARD}")
        (folder / "Mill-ele.txt").write_text(EASY)
    printed = io.StringIO()
    call_command("import_documents", str(folder), "--dataset=Mills", "--json", stdout=printed)
    assert json.loads(printed.getvalue())["summary"].endswith("Aligned 1 of 1 texts.")
    reference = Output.objects.get()
    assert (reference.source.text, reference.text) == (HARD, EASY)
    assert (reference.source.group, reference.source.meta["transition"]) == ("Mill", "0-2")
    assert [part["text"] for part in reference.parts] == EASY.split("\n\n")
    [document] = aligned_documents(aligned_references(project.datasets.get()))
    assert (document.plan, document.level) == (("split", "delete", "copy"), 2)
    # Raters see the added sentence, but no model is taught to make it up.
    assert "Bread" not in document.reference


def test_an_upload_leads_to_its_alignment(client, bag_of_words, run_jobs, tmp_path):
    with write_csv(tmp_path / "pairs.csv", ["complex", "simple"], [[HARD, EASY]]).open("rb") as file:
        job_page = send_form(client, url("data-documents"), dataset="Mills", files=[file]).url
    run_jobs()
    [link] = html.fromstring(client.get(job_page).text).xpath("//a[.='Follow the alignment']/@href")
    assert "Aligned 1 of 1 texts." in client.get(link).text
    assert "/align/" not in client.get(url("data")).text


def test_uploaded_outputs_are_aligned_on_request(client, stories, upload_outputs, bag_of_words, run_jobs):
    system = upload_outputs(stories, "Theirs", lambda source: "Ice grows and falls.")
    with pytest.raises(Refusal, match="nothing that is not aligned"):
        start_alignment(stories)
    assert url("data-align", stories.pk) in client.get(url("data")).text
    send_form(client, url("data-align", stories.pk))
    run_jobs()
    assert [part["text"] for part in system.outputs.first().parts] == ["", "Ice grows and falls."]


@pytest.mark.once
def test_wiki_auto_keeps_its_11630_labels_when_both_of_its_files_are_given(project, imported, shared):
    assert imported(shared / "data/wikiauto-plan-simp").result["added"] == 2128
    references = aligned_references(project.datasets.get())
    labels = Counter(label for document in aligned_documents(references) for label in document.plan)
    assert labels == {"rephrase": 4508, "delete": 3366, "copy": 2504, "split": 1028 + 224}
    assert {parts[0]["aligned_by"] for parts in references.values_list("parts", flat=True)} == {"data"}


@pytest.mark.once
def test_cochrane_auto_keeps_its_paragraphs(project, imported, shared):
    imported(shared / "data/cochrane-auto/cochraneauto_sents_val.csv")
    documents = list(aligned_documents(aligned_references(project.datasets.get())))
    assert (len(documents), sum(len(document.paragraphs) for document in documents)) == (119, 447)


@pytest.mark.once
def test_onestopenglish_gives_three_pairs_for_each_of_its_189_articles(imported, shared, monkeypatch):
    monkeypatch.setattr(
        "evalplatform.modelling.documents.importing.unaligned_outputs", lambda _: Output.objects.none()
    )
    imported(shared / "data/onestopenglish/Texts-Together-OneCSVperFile")
    assert Counter(Source.objects.values_list("meta__transition", flat=True)) == {
        "0-1": 189,
        "0-2": 189,
        "1-2": 189,
    }
    assert len(splits_by_article()) == 189

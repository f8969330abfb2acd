from collections import Counter

import pytest

from evalplatform.corpus.models import Dataset, Output, Source
from evalplatform.errors import Refusal
from evalplatform.jobs.models import Job
from evalplatform.modelling.datasets import split_dataset
from evalplatform.modelling.definitions import start_definition_import, start_support
from tests.factories import make_corpus
from tests.intake.test_medquad import document


@pytest.fixture
def glossary(tmp_path):
    rows = "".join(f"word{n},Meaning {n} is this. More follows.\n" for n in range(19))
    (tmp_path / "glossary.csv").write_text(f"term,definition\n{rows}GOUT,A later definition.\n")
    return tmp_path / "glossary.csv"


@pytest.fixture
def medquad(tmp_path):
    (tmp_path / "MedQuAD/a").mkdir(parents=True)
    (tmp_path / "MedQuAD/a/1.xml").write_text(
        document("What is (are) Gout ?", "Gout is a disease. It hurts.")
    )
    return tmp_path / "MedQuAD"


def test_definitions_become_split_terms_with_first_sentences(project, medquad, glossary, finish, settings):
    job = finish(start_definition_import(project, "Science", [medquad, glossary]))
    assert (job.state, job.queue, job.result["read"], job.result["added"]) == ("done", "cpu", 21, 20)
    assert Counter(Source.objects.values_list("split", flat=True)) == {"train": 16, "dev": 2, "test": 2}
    gout = Output.objects.get(source__key="gout")
    assert (gout.source.text, gout.text, gout.system.kind) == ("Gout", "Gout is a disease.", "human")
    assert gout.source.meta == {"question": "What is (are) Gout?", "origin": "MedQuAD"}
    assert not [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


def test_importing_again_adds_nothing_and_moves_no_term(project, medquad, glossary, finish):
    finish(start_definition_import(project, "Science", [glossary]))
    before = list(Source.objects.order_by("pk").values_list("key", "split"))
    assert (
        finish(start_definition_import(project, "Science", [medquad, glossary], seed=5)).result["added"] == 0
    )
    assert list(Source.objects.order_by("pk").values_list("key", "split")) == before


def test_a_job_that_runs_again_after_storing_keeps_its_result(project, glossary, finish):
    job = finish(start_definition_import(project, "Science", [glossary]))
    Job.objects.update(state="queued")
    assert (finish(job).state, job.result["added"], Source.objects.count()) == ("done", 20, 20)


def test_one_bad_file_stores_nothing(project, medquad, glossary, finish):
    (medquad / "a/2.xml").write_text("<Document>")
    job = finish(start_definition_import(project, "Science", [glossary, medquad]))
    assert job.state == "failed"
    assert "a/2.xml is not well-formed" in job.error
    assert not Dataset.objects.exists()


def test_a_very_long_term_and_a_taken_key_both_get_keys_of_their_own(project, tmp_path, finish):
    dataset, _ = make_corpus(project, sources=1, systems=())
    (tmp_path / "g.csv").write_text(f"term,definition\ns0,A key.\n{'x' * 300},Long.\n{'x' * 301},Longer.\n")
    assert finish(start_definition_import(project, dataset.name, [tmp_path / "g.csv"])).result["added"] == 3


def test_definitions_do_not_go_into_a_dataset_of_documents(project, glossary):
    documents, _ = make_corpus(project, kind="documents")
    with pytest.raises(Refusal, match="holds documents"):
        start_definition_import(project, documents.name, [glossary])


def test_support_documents_are_attached_and_replaced_only_on_request(terms, tmp_path, finish):
    terms.sources.filter(key="s0").update(text="reef")
    terms.sources.filter(key="s9").update(text="coral reef")
    (tmp_path / "a.txt").write_text(
        "Coral builds a reef.\nA reef shelters fish.\nCoral bleaches.\nSand moves.\n"
    )
    with pytest.raises(Refusal, match="has support documents already"):
        start_support(terms, [tmp_path / "a.txt"])
    job = finish(start_support(terms, [tmp_path / "a.txt"], top=2, replace=True))
    assert dict(terms.sources.exclude(context="").values_list("key", "context")) == {
        "s0": "A reef shelters fish.",
        "s9": "Coral builds a reef. <P> Coral bleaches.",
    }
    assert job.result["unmatched"] == 8


def test_splitting_leaves_split_terms_alone_and_keeps_a_repeated_term_in_one_split(project):
    dataset, _ = make_corpus(project, sources=22, systems=())
    dataset.sources.filter(key="s0").update(split="test")
    dataset.sources.filter(key="s1").update(text="TERM 0")
    assert split_dataset(dataset) == "Split 21 terms."
    assert dataset.sources.get(key="s1").split == "test"
    assert Counter(dataset.sources.values_list("split", flat=True)) == {"train": 16, "dev": 2, "test": 4}

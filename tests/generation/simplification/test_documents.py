from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform.intake.aligned_documents import read_aligned_documents
from generation.errors import GenerationError
from generation.simplification.alignment import align_by_labels, align_in_order
from generation.simplification.documents import AlignedDocument
from tests.generation.simplification.tiny import DOG


def test_a_document_gives_its_source_plan_and_reference():
    source = DOG.as_source()

    assert source.text == "The dog can go. Vapour condenses at night.\n\nIce grows and falls."
    assert (source.level, source.plan) == (2, ("copy", "delete", "split"))
    assert DOG.reference == "The dog can go.\n\nIce grows. It falls."


def test_paragraphs_are_renumbered_from_zero():
    record = {
        "key": "k",
        "sentences": ["A.", "B.", "C."],
        "aligned": [[], [], ["C."]],
        "paragraphs": [3, 3, 7],
    }

    document = AlignedDocument.from_record(record)

    assert [sentence.paragraph for sentence in document.sentences] == [0, 0, 1]
    assert document.simple_paragraphs == ["", "C."]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"level": 5}, "reading level 5"),
        ({"labels": ["merge"]}, "the operation 'merge'"),
        ({"sentences": [], "aligned": []}, "no sentences"),
        ({"aligned": None, "simple": ["A.", "B."], "labels": ["copy"]}, "cannot give its 2 simple sentences"),
    ],
)
def test_an_impossible_document_is_refused(change, message):
    with pytest.raises(GenerationError, match=message):
        AlignedDocument.from_record({"key": "k", "sentences": ["A."], "aligned": [["A."]]} | change)


def test_overlap_finds_a_deletion_and_a_split():
    sentences = ["Owls hunt mice.", "The tax was repealed.", "Bees dance and ants march."]
    simple = ["Owls eat mice.", "Bees dance.", "Ants march."]

    assert align_in_order(sentences, simple) == [("Owls eat mice.",), (), ("Bees dance.", "Ants march.")]


def test_a_sentence_that_resembles_nothing_stays_with_the_one_before():
    aligned = align_in_order(["Owls hunt.", "Bees dance."], ["Owls hunt.", "So true.", "Bees dance."])

    assert aligned == [("Owls hunt.", "So true."), ("Bees dance.",)]


def test_labels_outrank_overlap():
    assert align_by_labels(["Owls hunt.", "Bees dance."], ["Owls hunt."], ["delete", "rephrase"]) == [
        (),
        ("Owls hunt.",),
    ]


TEXTS = st.text("ab c.", max_size=8)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(TEXTS, min_size=1, max_size=5), st.lists(TEXTS, max_size=6))
def test_an_alignment_keeps_every_simple_sentence_in_order(sentences, simple):
    aligned = align_in_order(sentences, simple)

    assert len(aligned) == len(sentences)
    assert [text for texts in aligned for text in texts] == simple


def test_the_document_file_recovers_the_sentence_files_alignment(shared):
    def read(name):
        records = read_aligned_documents(shared / f"data/wikiauto-plan-simp/wikiauto_{name}_valid.csv")
        return {record.key: AlignedDocument.from_record(asdict(record)) for record in records}

    truth, recovered = read("sents"), read("docs")

    assert all(recovered[key].plan == document.plan for key, document in truth.items())
    # In two documents, a simple sentence between two splits goes to the other one.
    assert sum(recovered[key] == document for key, document in truth.items()) == 2126

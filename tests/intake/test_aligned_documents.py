from collections import Counter

import pytest

from evalplatform.intake.aligned_documents import DocumentRecord, read_aligned_documents
from evalplatform.intake.errors import IntakeError

SENTENCES = """\
title,pair_id,sent_id,complex,label,simple,doc_len
Owls,7,0,"Owls hunt, and they hoot.",ssplit,"['Owls hunt.', 'They hoot.']",3
Owls,7,1,Strigiformes is their order.,delete,[],3
Owls,7,2,They aren't tame.,ignore,"[""They aren't tame.""]",3
"""
DOCUMENTS = """\
title,pair_id,complex,simple,labels
Owls,7,Owls hunt and hoot. <s> They fly.,Owls hunt. <s> They hoot.,"['dsplit', 'delete']"
"""
OWLS = DocumentRecord(
    key="7",
    title="Owls",
    article="Owls",
    source_level=None,
    level=None,
    sentences=("Owls hunt, and they hoot.", "Strigiformes is their order.", "They aren't tame."),
    paragraphs=(0, 0, 0),
    labels=("split", "delete", "copy"),
    simple=("Owls hunt.", "They hoot.", "They aren't tame."),
    aligned=(("Owls hunt.", "They hoot."), (), ("They aren't tame.",)),
)


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "pairs.csv").write_bytes(text.encode(encoding))
        return read_aligned_documents(tmp_path / "pairs.csv")

    return run


def test_a_sentence_file_gives_aligned_documents(read):
    assert read(SENTENCES) == [OWLS]


def test_row_order_and_a_spreadsheets_habits_make_no_difference(read):
    header, *rows = SENTENCES.splitlines()

    assert read("\r\n".join([header.upper(), *reversed(rows), ""]), "utf-16") == [OWLS]


def test_a_document_file_gives_labels_but_no_alignment(read):
    [record] = read(DOCUMENTS)

    assert record.sentences == ("Owls hunt and hoot.", "They fly.")
    assert (record.labels, record.simple, record.aligned) == (
        ("split", "delete"),
        ("Owls hunt.", "They hoot."),
        None,
    )


def test_paragraph_rows_join_into_a_document(read):
    [record] = read(
        "pair_id,para_id,sent_id,complex,simple,label\n"
        "7,1,[2],C.,C.,['ignore']\n"
        "7,0,\"[0, 1]\",A. <s> B.,,\"['delete', 'delete']\"\n"
    )

    assert (record.sentences, record.paragraphs, record.simple) == (("A.", "B.", "C."), (0, 0, 1), ("C.",))


def test_newsela_levels_share_their_article(read):
    records = read(
        "pair_id,c_id,s_level,sent_id,complex,simple\n"
        "a,owl-story.en-0,2,0,A.,['B.']\n"
        "b,owl-story.en-1,4,0,A.,[]\n"
    )

    assert [(record.article, record.source_level, record.level, record.labels) for record in records] == [
        ("owl-story.en", 0, 2, ()),
        ("owl-story.en", 1, 4, ()),
    ]


def test_a_merged_sentence_belongs_to_the_rephrased_row(read):
    [record] = read("pair_id,sent_id,complex,label,simple\n1,0,A.,merge,[]\n1,1,B.,none,['A and B.']\n")

    assert (record.labels, record.aligned) == (("rephrase", "delete"), (("A and B.",), ()))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pair_id,complex\n1,A.\n", "there is no simple"),
        (SENTENCES.replace("delete", "drop"), 'line 3: the label "drop" is not one of'),
        (SENTENCES.replace("[]", "open('x')"), "line 3: simple should be a list"),
        (SENTENCES.replace("[]", "[1]"), "line 3: simple should be a list"),
        (SENTENCES.replace("[]", "[" * 5000), "line 3: simple should be a list"),
        (SENTENCES.replace("7,1,", "7,one,"), "line 3: sent_id"),
        (SENTENCES.replace("7,1,", "7,0,"), "line 3: this row of pair .7. repeats line 2"),
        (SENTENCES.replace("7,2,", "7,3,"), "line 4: pair .7. has no sentence 2"),
        (SENTENCES.replace("Owls,7,2", "Bees,7,2"), "line 4: pair .7. has another title or level"),
        (SENTENCES.rpartition("Owls,7,2")[0], "has 2 sentences, but its doc_len is 3"),
        ("pair_id,s_level,sent_id,complex,simple\n1,5,0,A.,[]\n", "line 2: s_level is 5"),
        (DOCUMENTS.replace("'delete'", "'delete', 'delete'"), "2 complex sentences but 3 labels"),
        (DOCUMENTS.replace("dsplit", "rephrase"), "call for 1 simple sentences, but there are 2"),
        (DOCUMENTS.replace(" <s>", ""), "Import the file of sentences instead"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(IntakeError, match=f"^pairs.csv.*{message}"):
        read(text)


def test_cochrane_auto_counts_merge_as_rephrase_and_none_as_delete(shared):
    records = read_aligned_documents(shared / "data/cochrane-auto/cochraneauto_sents_val.csv")

    assert len(records) == 119
    assert sum(len(set(record.paragraphs)) for record in records) == 447
    assert Counter(label for record in records for label in record.labels) == {
        "rephrase": 758 + 64,
        "delete": 592 + 57,
        "copy": 168,
        "split": 58,
    }
    pairs = (pair for record in records for pair in zip(record.labels, record.aligned, strict=True))
    assert not any(simple for label, simple in pairs if label == "delete")

import zipfile

import pytest

from evalplatform.intake import medquad
from evalplatform.intake.errors import IntakeError
from evalplatform.intake.medquad import read_medquad


def document(question, answer, qtype="information", root="Document"):
    pairs, pair, asks, answers = ("QAPairs", "QAPair", "Question", "Answer")
    if root == "doc":
        pairs, pair, asks, answers = ("qaPairs", "pair", "question", "answer")
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<{root}><{pairs}><{pair}>'
        f'<{asks} qtype="{qtype}">{question}</{asks}><{answers}>{answer}</{answers}>'
        f"</{pair}></{pairs}></{root}>"
    )


FILES = {
    "a/1.xml": document("What is (are) Gout ?", "Gout is a joint disease. It hurts."),
    "a/2.xml": document(
        "Do you have information about Iron", "Summary : Iron is a metal.", root="DiseaseFile"
    ),
    "b/3.xml": document("What is (are) Ménière disease ?", "An ear disorder &amp; more.", root="doc"),
    "b/4.xml": document("What is (are) Flu ?", " "),
    "b/5.xml": document("What is (are) Flu ?", "Rest.", qtype="treatment"),
    "b/6.xml": document("Who gets flu ?", "Anyone."),
    "b/._6.xml": "\0\5",
    "LICENSE.txt": "Not XML",
}
EXPECTED = [
    ("Gout", "Gout is a joint disease. It hurts.", "MedQuAD"),
    ("Iron", "Iron is a metal.", "MedQuAD"),
    ("Ménière disease", "An ear disorder & more.", "MedQuAD"),
]


def test_a_folder_gives_the_answered_definitions_of_all_three_schemas(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    assert read_medquad(tmp_path) == EXPECTED


def test_a_zip_reads_like_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        for name, content in reversed(FILES.items()):
            archive.writestr(name, content)
    assert read_medquad(tmp_path / "m.zip") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    content = FILES["b/3.xml"].replace("UTF-8", encoding.removesuffix("-sig"))
    (tmp_path / "3.xml").write_text(content, encoding=encoding, newline="\r\n")
    assert read_medquad(tmp_path / "3.xml") == EXPECTED[2:]


def test_the_pages_headings_are_no_part_of_a_definition(tmp_path):
    (tmp_path / "1.xml").write_text(document("What is (are) A ?", "Key Points\n - A is a.    - B is b."))
    (tmp_path / "2.xml").write_text(document("What is (are) C ?", "Espaol\n\n C is c."))
    assert [entry.definition for entry in read_medquad(tmp_path)] == ["A is a.\n\nB is b.", "C is c."]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("1.xml", "<Document>\n<QAPairs></Document>", r"1\.xml is not well-formed XML.*line 2"),
        ("1.xml", '<!DOCTYPE d [<!ENTITY a "b">]><Document>&a;</Document>', "declares XML entities"),
        ("1.xml", "<html/>", "its root is <html>"),
        ("1.xml", "<Document/>", "holds no MedQuAD XML"),
        ("1.zip", "half a download", "not a zip archive"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(IntakeError, match=message):
        read_medquad(tmp_path / name)


def test_an_archive_past_the_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(medquad, "MAX_TOTAL_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("1.xml", " " * (2**20 + 1))
    with pytest.raises(IntakeError, match="limit of 1 MB"):
        read_medquad(tmp_path / "m.zip")


def test_the_real_subset_gives_2445_definitions(shared):
    assert len(read_medquad(shared / "data/medquad")) == 2445

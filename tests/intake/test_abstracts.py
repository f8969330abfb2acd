import pytest

from evalplatform.intake.abstracts import read_abstracts
from evalplatform.intake.errors import IntakeError


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Reefs. Corals build reefs.\n\nTides. The moon pulls water.\n"),
        (
            "pubtator.txt",
            "\n1|t|Reefs.\n1|a|Corals build reefs.\n1\t0\t5\tReefs\tPlace\n\n"
            "2|t|Tides.\n2|a|The moon pulls water.\n",
        ),
        (
            "a.csv",
            'id,Title,body\n1,Reefs.,"Corals build\nreefs."\n2,Tides.,The moon pulls water.\n3,Bare,\n',
        ),
        (
            "a.jsonl",
            '{"sentences": ["Reefs.", "Corals build reefs."]}\n'
            '{"sentences": ["Tides.", "The moon pulls water."]}',
        ),
    ],
)
def test_each_format_gives_the_same_abstracts(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_abstracts(tmp_path / name) == ["Reefs. Corals build reefs.", "Tides. The moon pulls water."]


def test_a_named_column_overrides_the_wordiest_and_must_exist(tmp_path):
    (tmp_path / "a.csv").write_text("Abstract,body\nShort one.,A much longer full text of it.\n")
    assert read_abstracts(tmp_path / "a.csv", column="abstract") == ["Short one."]
    with pytest.raises(IntakeError, match='no column "summary"'):
        read_abstracts(tmp_path / "a.csv", column="summary")


def test_the_real_files_give_their_stated_counts(shared):
    folder = shared / "data/retrieval-abstracts"
    assert len(read_abstracts(folder / "medical_tc_test.csv")) == 2888
    assert sum(len(read_abstracts(path)) for path in folder.glob("NCBI*")) == 792

import pytest
from openpyxl import Workbook

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.wordlists import read_wordlist

WORDS = ["I'd", "absorb", "true"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("1000.dicin", "# common words\r\nabsorb\r\nI’d\r\ntrue\r\nTRUE\r\nabsorb\r\n"),
        ("xkcd.txt", "true|absorb|I'd"),
        ("plain.csv", "absorb\nI'd\ntrue\n"),
        ("avl.csv", "rank;Word;pos\n1;absorb;v\n2;I'd;p\n3;true;j\n"),
        ("families.json", '{"sublist_1": {"absorb": {"subwords": ["true"]}, "I\'d": {"subwords": null}}}'),
        ("records.json", '[{"word": "absorb", "pos": "v"}, {"word": "true"}, "I\'d"]'),
        ("wrapped.json", '{"words": ["absorb", "true", "I\'d"]}'),
    ],
)
def test_each_layout_gives_the_same_words(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8", newline="")
    assert read_wordlist(tmp_path / name) == WORDS


def test_a_workbook_gives_its_word_column(tmp_path):
    book = Workbook()
    for row in [("ID", "word", "Pos"), (1, "absorb", "v"), (2, "theory", "n")]:
        book.active.append(row)
    book.save(tmp_path / "avl.xlsx")
    assert read_wordlist(tmp_path / "avl.xlsx") == ["absorb", "theory"]


@pytest.mark.parametrize(
    ("name", "content", "message"), [("a.txt", "1\n2\n", "holds no words"), ("a.json", "[", "not valid JSON")]
)
def test_a_file_without_words_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(IntakeError, match=message):
        read_wordlist(tmp_path / name)

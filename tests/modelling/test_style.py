import pytest

from evalplatform.errors import Refusal
from evalplatform.modelling.models import StyleCorpus, WordList
from evalplatform.modelling.style import import_word_list, start_style_import


@pytest.fixture
def sides(tmp_path):
    (tmp_path / "journal.txt").write_text(
        "".join(f"Cohort {n} was enrolled prospectively. See below.\n" for n in range(20))
    )
    (tmp_path / "news.txt").write_text("".join(f"Group {n} took part in it.\n" for n in range(20)))
    return [tmp_path / "journal.txt"], [tmp_path / "news.txt"]


def test_a_style_corpus_keeps_its_longer_sentences_in_splits(project, sides, finish):
    assert finish(start_style_import(project, "Trials", *sides)).state == "done"
    corpus = StyleCorpus.objects.get()
    assert corpus.counts == {side: {"train": 16, "dev": 2, "test": 2} for side in ("journal", "news")}
    assert corpus.sentences.count() == 40
    with pytest.raises(Refusal, match="already a style corpus called Trials"):
        start_style_import(project, "Trials", *sides)


def test_one_file_on_both_sides_is_refused(project, sides, finish):
    job = finish(start_style_import(project, "Trials", sides[0], sides[0]))
    assert "no training sentences of its own" in job.error
    assert not StyleCorpus.objects.exists()


def test_a_word_list_may_be_imported_twice_but_not_replaced_under_its_name(project, tmp_path):
    (tmp_path / "avl.txt").write_text("theory\nabsorb\n")
    for _ in range(2):
        import_word_list(project, "academic", tmp_path / "avl.txt")
    (tmp_path / "avl.txt").write_text("other\n")
    with pytest.raises(Refusal, match="already a word list called avl"):
        import_word_list(project, "academic", tmp_path / "avl.txt")
    assert list(WordList.objects.values_list("name", "words")) == [("avl", ["absorb", "theory"])]

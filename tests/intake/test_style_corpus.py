from evalplatform.intake.style_corpus import read_style_passages


def test_lines_are_named_by_number_so_that_aligned_files_share_documents(tmp_path):
    (tmp_path / "val.source").write_text("First abstract.\n\nThird abstract.\n")
    assert read_style_passages(tmp_path / "val.source") == [
        ("line 1", "First abstract."),
        ("line 3", "Third abstract."),
    ]


def test_the_prose_is_found_even_when_another_column_is_called_text(tmp_path):
    (tmp_path / "news.csv").write_text("text,quote,article\nSTORY,Bees can count.,a\nEXPL,So can crows.,b\n")
    assert read_style_passages(tmp_path / "news.csv") == [("a", "Bees can count."), ("b", "So can crows.")]


def test_an_id_that_never_changes_does_not_make_one_document_of_the_file(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"abstract_id": 0, "sentences": ["We ask.", "We answer."]}\n'
        '{"abstract_id": 0, "sentences": ["We doubt."]}\n'
    )
    assert read_style_passages(tmp_path / "a.jsonl") == [
        ("row 1", "We ask."),
        ("row 1", "We answer."),
        ("row 2", "We doubt."),
    ]

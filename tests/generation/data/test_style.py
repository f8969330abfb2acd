from generation.data.style import build_style_corpus, sample_balanced


def test_sentences_under_five_words_are_dropped():
    journal = [("a", "We measured five separate things. Only four words here. Fig. 2 - - - (b).")]
    corpus = build_style_corpus(journal, [("b", "The sea is very deep.")])
    assert [(one.text, one.side, one.label) for one in corpus] == [
        ("We measured five separate things.", "journal", 1),
        ("The sea is very deep.", "news", 0),
    ]


def test_a_repeat_counts_once_and_a_sentence_on_both_sides_is_dropped():
    shared, own = "The trial had nine people.", "Variance was estimated by resampling."
    corpus = build_style_corpus([("a", f"{shared} {own}"), ("b", own)], [("c", shared)])
    assert [one.text for one in corpus] == [own]


def paired_corpus():
    journal = [
        (str(n), f"Cohort {n} was enrolled prospectively. Cohort {n} was analysed twice.") for n in range(30)
    ]
    return build_style_corpus(journal, [(str(n), f"Group {n} took part in it.") for n in range(30)])


def test_both_sides_of_a_document_stay_in_one_split():
    splits = {(one.text.split()[1], one.split) for one in paired_corpus()}
    assert len(splits) == 30
    assert sorted(split for _, split in splits) == ["dev"] * 3 + ["test"] * 3 + ["train"] * 24


def test_a_balanced_sample_alternates_the_sides_of_one_split():
    sample = sample_balanced(paired_corpus(), "train")
    assert [one.side for one in sample] == ["news", "journal"] * 24
    assert {one.split for one in sample} == {"train"}
    assert sample_balanced(paired_corpus(), "train", per_side=5) == sample[:10]

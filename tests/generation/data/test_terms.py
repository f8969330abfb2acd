from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generation.data.splits import split_keys
from generation.data.terms import build_terms, first_sentence, form_question


def entries(count):
    return [(f"term {number}", f"Meaning {number} is this. More follows.", "own") for number in range(count)]


@pytest.mark.parametrize("term", ["tides", " tides\n", "What is (are) tides ?", "What is (are) tides?"])
def test_a_term_becomes_the_papers_question_once(term):
    assert form_question(term) == "What is (are) tides?"


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("A tide is a rise of the sea.  It comes twice a day.", "A tide is a rise of the sea."),
        ("E. coli is a germ, e.g. in the gut. It is small.", "E. coli is a germ, e.g. in the gut."),
        ("A mole is 6.02 times\nten to the 23rd.", "A mole is 6.02 times ten to the 23rd."),
        ("  ", ""),
    ],
)
def test_only_the_first_sentence_is_kept(text, sentence):
    assert first_sentence(text) == sentence


def test_repeated_terms_merge_and_the_first_definition_wins():
    terms = build_terms(
        [
            ("Tide", "The first.", "a"),
            (" tide ", "The second.", "b"),
            ("", "No term.", "a"),
            ("Reef", " ", "a"),
        ]
    )
    assert [(term.term, term.definition, term.origin) for term in terms] == [("Tide", "The first.", "a")]


def test_terms_split_eight_one_one():
    assert Counter(term.split for term in build_terms(entries(200))) == {"train": 160, "dev": 20, "test": 20}


def test_the_split_follows_the_seed_and_not_the_order():
    def splits(given_entries, seed):
        return {term.term: term.split for term in build_terms(given_entries, seed)}

    assert splits(entries(50), 1) == splits(entries(50)[::-1], 1)
    assert splits(entries(50), 1) != splits(entries(50), 2)


@given(st.lists(st.text(alphabet="abcé ", max_size=4)), st.integers(0, 99))
def test_every_key_gets_one_split_and_the_held_out_splits_are_equal(keys, seed):
    splits = split_keys(keys, seed)
    sizes = Counter(splits.values())
    assert splits.keys() == set(keys)
    assert sizes["dev"] == sizes["test"]
    assert abs(sizes["test"] - len(splits) / 10) <= 0.5

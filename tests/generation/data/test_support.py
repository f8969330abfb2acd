import math
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generation.data.support import AbstractIndex, attach_support, choose_abstracts
from generation.data.terms import Term
from generation.errors import GenerationError


def test_scores_follow_lucenes_formula():
    index = AbstractIndex(["reef reef coral", "reef fish", "desert sand dune wind"])
    idf = math.log(1 + (3 - 2 + 0.5) / (2 + 0.5))
    twice, once = 2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 3)), 1 / (1 + 1.2 * (0.25 + 0.75 * 2 / 3))
    assert index.search("the Reef", 10) == [(0, pytest.approx(idf * twice)), (1, pytest.approx(idf * once))]


def test_the_top_ten_are_joined_best_first():
    abstracts = [" ".join(["reef"] * count + ["sand"] * (20 - count)) for count in range(1, 16)]
    [term] = attach_support([Term("reef", "", "train")], abstracts)
    assert term.support == " <P> ".join(abstracts[::-1][:10])


def test_a_repeated_abstract_counts_once_and_an_unmatched_term_gets_nothing():
    terms = [Term("reef", "", "train"), Term("quasar", "", "train"), Term("the", "", "train")]
    attached = attach_support(terms, ["A reef grows.", "a  reef grows.", "Sand moves."])
    assert [term.support for term in attached] == ["A reef grows.", "", ""]


def test_a_contested_abstract_goes_to_the_split_of_its_best_match():
    index = AbstractIndex(["coral reef", "reef fish", "sand"])
    chosen = choose_abstracts([("reef", "train"), ("coral reef", "test")], index, top=1)
    assert chosen == [["reef fish"], ["coral reef"]]


def test_abstracts_without_words_are_refused():
    with pytest.raises(GenerationError, match="no abstracts with words"):
        AbstractIndex(["...", " "])


phrases = st.lists(st.sampled_from(["reef", "sand", "fish", "tide", "wave"]), min_size=1, max_size=4).map(
    " ".join
)


@settings(max_examples=40)
@given(st.lists(phrases, min_size=1), st.lists(st.tuples(phrases, st.sampled_from(["train", "dev", "test"]))))
def test_no_abstract_is_shared_between_splits(abstracts, queries):
    chosen = choose_abstracts(queries, AbstractIndex(abstracts), top=3)
    for (first, one), (second, other) in combinations(zip(queries, chosen, strict=True), 2):
        assert first[1] == second[1] or not set(one) & set(other)
    assert all(len(set(found)) == len(found) <= 3 for found in chosen)

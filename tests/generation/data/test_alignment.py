from itertools import combinations_with_replacement

import numpy as np
import pytest

from generation.data.alignment import LEAST_SIMILARITY, align_by_embeddings
from generation.errors import GenerationError


def align(cosines):
    """Row i holds simple sentence i's cosine with each source sentence."""
    sentences = [f"source {n}" for n in range(len(cosines[0]))]
    vectors = dict(zip(sentences, np.eye(len(sentences)), strict=True)) | dict(enumerate(cosines))
    return align_by_embeddings(
        sentences, range(len(cosines)), lambda texts: [vectors[text] for text in texts]
    )


@pytest.mark.parametrize("seed", range(10))
def test_the_total_cosine_is_the_greatest_of_any_alignment_in_order(seed):
    cosines = np.random.default_rng(seed).random((5, 4))
    gains = cosines * (cosines >= LEAST_SIMILARITY)
    best = max(gains[range(5), owners].sum() for owners in combinations_with_replacement(range(4), 5))
    found = align(cosines)
    assert [text for one in found for text in one.texts] == list(range(5))
    assert sum(cosines[text, n] for n, one in enumerate(found) for text in one.aligned) == pytest.approx(best)


def test_a_sentence_that_resembles_nothing_is_added_after_the_one_before():
    found = align([[0.1, 0.9, 0.1], [0.2, 0.1, 0.4], [0.1, 0.1, 0.8]])
    assert [(one.texts, one.aligned) for one in found] == [([], []), ([0, 1], [0]), ([2], [2])]


def test_a_document_without_sentences_is_refused():
    with pytest.raises(GenerationError, match="1 to 5,000 sentences"):
        align_by_embeddings([], ["Easy."], np.ones)

"""The five measures that the SVM reranker learns from, as one matrix."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from generation.metrics.base import MetricOptions, Texts
from generation.metrics.registry import score

FEATURES = ("avl", "function-words", "thing-explainer", "perplexity", "length")


def complexity_features(
    texts: Sequence[str], options: MetricOptions
) -> tuple[NDArray[np.float64], list[str]]:
    """A row for each text and a column for each of FEATURES, with the columns' signatures.

    Perplexity is given as its logarithm. NaN stands where a text is too short to measure.
    """
    results = score(Texts(texts), FEATURES, options).values()
    matrix = np.array([result.per_output for result in results], dtype=np.float64).T
    perplexity = FEATURES.index("perplexity")
    matrix[:, perplexity] = np.log(matrix[:, perplexity])
    return matrix, [result.signature for result in results]

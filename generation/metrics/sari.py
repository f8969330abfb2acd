"""SARI as EASSE defines it: F1 for adding, keeping and deleting n-grams, for n from 1 to 4."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from generation.metrics.base import MetricOptions, Result, Texts, count_references, sign
from generation.metrics.tokenising import tokenise_13a

OPERATIONS = ("add", "keep", "delete")
ORDERS = (1, 2, 3, 4)


def sari(texts: Texts, options: MetricOptions) -> Result:
    aligned = zip(texts.sources, texts.outputs, texts.references, strict=True)
    counts = np.array([_count(*segment) for segment in aligned], dtype=np.float64)
    per_output = _operation_scores(counts)
    pooled = options.level == "corpus"
    overall = _operation_scores(counts.sum(axis=0)) if pooled else per_output.mean(axis=0)
    signature = sign(
        "sari",
        level="corpus" if pooled else "mean",
        nrefs=count_references(texts),
        case="lower",
        tok="13a",
        delete="f1",
    )
    parts = {
        name: Result(float(overall[column]), signature, per_output[:, column].tolist())
        for column, name in enumerate(OPERATIONS)
    }
    whole = Result(float(overall.mean()), signature, per_output.mean(axis=1).tolist())
    return replace(whole, parts=parts)


def _count(source: str, output: str, references: Sequence[str]) -> list[list[tuple[int, int, int]]]:
    """By order, then operation: the n-grams that are correct, the system's and the references'."""
    source_words, output_words, *reference_words = (
        tokenise_13a(text.lower()) for text in (source, output, *references)
    )
    counts = []
    for order in ORDERS:
        original = _ngrams([source_words], order)
        written = _ngrams([output_words], order)
        wanted = _ngrams(reference_words, order)
        added, should_add = written.keys() - original.keys(), wanted.keys() - original.keys()
        total = kept = should_keep = both_keep = both_delete = 0
        for ngram, count in original.items():
            # Source and output counts are scaled to match the sum over the references.
            had = count * len(references)
            by_system = min(had, written.get(ngram, 0) * len(references))
            by_references = min(had, wanted.get(ngram, 0))
            total += had
            kept += by_system
            should_keep += by_references
            both_keep += min(by_system, by_references)
            both_delete += had - max(by_system, by_references)
        counts.append(
            [
                (len(added & should_add), len(added), len(should_add)),
                (both_keep, kept, should_keep),
                (both_delete, total - kept, total - should_keep),
            ]
        )
    return counts


def _ngrams(texts: Sequence[list[str]], order: int) -> Counter[tuple[str, ...]]:
    ngrams: Counter[tuple[str, ...]] = Counter()
    for words in texts:
        ngrams.update(zip(*(words[start:] for start in range(order)), strict=False))
    return ngrams


def _operation_scores(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    # F1 is 2·correct / (system + reference), and 0 when nothing was or should have been done.
    f1 = 2 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1)
    scores: NDArray[np.float64] = 100 * f1.mean(axis=-2)
    return scores

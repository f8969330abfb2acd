"""SMART-L: a soft longest common subsequence of sentences, matched by chrF."""

from collections.abc import Sequence

import sacrebleu
from sacrebleu.metrics.chrf import CHRF

from generation.metrics.base import (
    MetricOptions,
    Result,
    Texts,
    count_references,
    f1,
    sign,
    with_parts,
)
from generation.metrics.tokenising import SPLITTER
from generation.sentences import split_sentences

_CHRF = CHRF(char_order=6, word_order=0, beta=2)


def smart(texts: Texts, options: MetricOptions) -> Result:
    rows = []
    for output, references in zip(texts.outputs, texts.references, strict=True):
        sentences = split_sentences(output)
        scores = (smart_l(sentences, split_sentences(reference)) for reference in references)
        rows.append(max(scores, key=lambda row: row["f1"]))
    signature = sign(
        "smart-l",
        level="mean",
        nrefs=count_references(texts),
        match=f"chrf-sacrebleu-{sacrebleu.__version__}",
        split=SPLITTER,
    )
    return with_parts(rows, ("precision", "recall", "f1"), "f1", signature)


def smart_l(output: Sequence[str], reference: Sequence[str]) -> dict[str, float]:
    """Precision, recall and F1 of two texts that are already split into sentences."""
    matches = [
        [_CHRF.sentence_score(written, [wanted]).score for written in output or [""]]
        for wanted in reference or [""]
    ]
    recall = _best_path(matches)
    precision = _best_path(list(zip(*matches, strict=True)))
    return {"precision": precision, "recall": recall, "f1": f1(precision, recall)}


def _best_path(matches: Sequence[Sequence[float]]) -> float:
    """The best mean when each row takes one column, never left of the previous row's."""
    best = [0.0] * (len(matches[0]) + 1)
    for row in matches:
        above, best = best, [0.0]
        for column, match in enumerate(row):
            best.append(max(above[column] + match, above[column + 1] + match, best[column]))
    return best[-1] / len(matches)

"""BLEU by sacreBLEU: case-sensitive, over 13a tokens."""

from itertools import zip_longest

import sacrebleu
from sacrebleu.metrics.bleu import BLEU

from generation.metrics.base import MetricOptions, Result, Texts, count_references, mean_of, sign


def bleu(texts: Texts, options: MetricOptions) -> Result:
    pooled = options.level == "corpus"
    signature = sign(
        "bleu",
        level="corpus" if pooled else "mean",
        nrefs=count_references(texts),
        case="mixed",
        tok="13a",
        smooth="exp" if pooled else "floor-0.1",
        eff="no" if pooled else "yes",
        sacrebleu=sacrebleu.__version__,
    )
    if pooled:
        streams = list(zip_longest(*texts.references))
        return Result(BLEU(force=True).corpus_score(texts.outputs, streams).score, signature)
    scorer = BLEU(smooth_method="floor", smooth_value=0.1, effective_order=True)
    pairs = zip(texts.outputs, texts.references, strict=True)
    return mean_of((scorer.sentence_score(*pair).score for pair in pairs), signature)

"""Unstemmed ROUGE F1 against the closest reference, averaged over the outputs that hold text."""

from importlib.metadata import version

from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer

from generation.metrics.base import MetricOptions, Result, Texts, count_references, mean_of, sign


def rouge1(texts: Texts, options: MetricOptions) -> Result:
    return _rouge("rouge1", texts)


def rouge2(texts: Texts, options: MetricOptions) -> Result:
    return _rouge("rouge2", texts)


def rouge_l(texts: Texts, options: MetricOptions) -> Result:
    return _rouge("rougeL", texts)


def _rouge(name: str, texts: Texts) -> Result:
    scorer = RougeScorer([name], tokenizer=DefaultTokenizer(use_stemmer=False))
    values = (
        float(scorer.score_multi(references, output)[name].fmeasure) if output.strip() else None
        for output, references in zip(texts.outputs, texts.references, strict=True)
    )
    signature = sign(
        name,
        level="mean",
        nrefs=count_references(texts),
        measure="f1",
        stem="no",
        tok=f"rouge-score-{version('rouge-score')}",
    )
    return mean_of(values, signature)

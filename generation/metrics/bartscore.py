"""BARTScore: the mean log-probability of one text's tokens given another text."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy

from generation.metrics.base import MetricOptions, Result, Texts, count_references, sign, with_parts
from generation.metrics.scorers import Scorer, load_scorer

_IGNORED = -100


def bartscore(texts: Texts, options: MetricOptions) -> Result:
    """With several references, the one with the best F1 counts. Faithfulness needs sources."""
    scorer = load_scorer(options.bartscore_model, "seq2seq", options)
    aligned = list(zip(texts.outputs, texts.references, strict=True))
    from_references = [(reference, output) for output, references in aligned for reference in references]
    from_sources = list(zip(texts.sources, texts.outputs, strict=False))
    likelihood = log_likelihoods(
        scorer, [*from_references, *((output, given) for given, output in from_references), *from_sources]
    )
    rows = []
    for number, (output, references) in enumerate(aligned):
        both_ways = [
            (likelihood[reference, output], likelihood[output, reference]) for reference in references
        ]
        precision, recall = max(both_ways, key=sum)
        row = {"precision": precision, "recall": recall, "f1": (precision + recall) / 2}
        if from_sources:
            row["faithfulness"] = likelihood[from_sources[number]]
        rows.append(row)
    signature = sign(
        "bartscore",
        level="mean",
        nrefs=count_references(texts),
        model=scorer.signature,
        f1="arithmetic",
        cut=scorer.max_tokens,
    )
    return with_parts(rows, list(rows[0]), "f1", signature)


@torch.inference_mode()
def log_likelihoods(scorer: Scorer, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], float]:
    """For each (given, scored) pair, the mean log-probability of `scored`, boundary tokens included."""
    distinct = list(dict.fromkeys(pairs))
    given, scored = (scorer.encode(side) for side in zip(*distinct, strict=True))
    lengths = {row: max(len(given[row]), len(scored[row])) for row in range(len(distinct))}
    values = {}
    for rows in scorer.batches(lengths):
        ids, mask = scorer.pad([given[row] for row in rows])
        targets, target_mask = scorer.pad([scored[row] for row in rows])
        labels = targets.masked_fill(target_mask == 0, _IGNORED)
        logits = scorer.model(input_ids=ids, attention_mask=mask, labels=labels).logits
        for place, row in enumerate(rows):
            loss = cross_entropy(logits[place].float(), labels[place], ignore_index=_IGNORED)
            values[distinct[row]] = -loss.item()
    return values

"""BERTScore: greedy cosine matching of one layer's token vectors, without idf or rescaling."""

from collections.abc import Sequence

import torch

from generation.errors import GenerationError
from generation.metrics.base import MetricOptions, Result, Texts, count_references, f1, sign, with_parts
from generation.metrics.scorers import Scorer, load_scorer

PARTS = ("precision", "recall", "f1")
# Only this many outputs' vectors are held at once.
_CHUNK = 128


@torch.inference_mode()
def bertscore(texts: Texts, options: MetricOptions) -> Result:
    scorer = load_scorer(options.bertscore_model, "encoder", options)
    layers = scorer.model.config.num_hidden_layers
    if not 0 <= options.bertscore_layer <= layers:
        raise GenerationError(
            f"{options.bertscore_model} has {layers} layers, so BERTScore cannot use "
            f"layer {options.bertscore_layer}."
        )
    pairs = list(zip(texts.outputs, texts.references, strict=True))
    rows: list[dict[str, float] | None] = []
    for start in range(0, len(pairs), _CHUNK):
        chunk = pairs[start : start + _CHUNK]
        distinct = dict.fromkeys(text for output, references in chunk for text in (output, *references))
        vectors = _embed(scorer, list(distinct), options.bertscore_layer)
        for output, references in chunk:
            scores = [_match(vectors[output], vectors[reference]) for reference in references]
            best = {part: max(score[part] for score in scores) for part in PARTS}
            rows.append(best if output.strip() else None)
    signature = sign(
        "bertscore",
        level="mean",
        nrefs=count_references(texts),
        model=scorer.signature,
        layer=options.bertscore_layer,
        idf="no",
        rescale="no",
        cut=scorer.max_tokens,
    )
    return with_parts(rows, PARTS, "f1", signature)


def _embed(scorer: Scorer, texts: Sequence[str], layer: int) -> dict[str, torch.Tensor]:
    # Byte-level tokenisers spell a first word like any other only after a space; WordPiece ignores it.
    encoded = scorer.encode(texts, prefix=" ")
    vectors: dict[str, torch.Tensor] = {}
    for rows in scorer.batches(dict(enumerate(map(len, encoded)))):
        ids, mask = scorer.pad([encoded[row] for row in rows])
        states = scorer.model(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
        unit = torch.nn.functional.normalize(states[layer].float(), dim=-1)
        vectors |= {texts[row]: unit[place, : len(encoded[row])] for place, row in enumerate(rows)}
    return vectors


def _match(output: torch.Tensor, reference: torch.Tensor) -> dict[str, float]:
    if min(len(output), len(reference)) <= 2:
        return dict.fromkeys(PARTS, 0.0)
    # The two boundary tokens can be matched, but are not themselves scored.
    cosines = output @ reference.T
    precision = cosines.max(dim=1).values[1:-1].mean().item()
    recall = cosines.max(dim=0).values[1:-1].mean().item()
    return {"precision": precision, "recall": recall, "f1": f1(precision, recall)}

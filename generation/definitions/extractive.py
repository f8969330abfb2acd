"""A span model picks each definition out of the support document."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from generation.data.terms import form_question
from generation.definitions.configs import ExtractiveConfig
from generation.definitions.inputs import record_cut, require_room
from generation.devices import inference
from generation.errors import SourceError
from generation.interface import Method, Output, Source
from generation.loading import load_model

_SEPARATOR = "<P>"


class Extractive(Method[ExtractiveConfig]):
    batch_size = 1

    def __init__(self, name: str, config: ExtractiveConfig) -> None:
        super().__init__(name, config)
        self.loaded = load_model(config.model, "span")
        self.models["model"] = self.loaded.record
        self.accepted = inspect.signature(self.loaded.model.forward).parameters

    def generate_batch(self, sources: Sequence[Source]) -> list[list[Output]]:
        return [self._extract(source) for source in sources]

    def _extract(self, source: Source) -> list[Output]:
        question = form_question(source.text)
        taken = len(self.loaded.encode(question, special_tokens=False))
        taken += self.loaded.tokenizer.num_special_tokens_to_add(pair=True)
        window = min(self.config.max_input_tokens or self.loaded.max_length, self.loaded.max_length)
        require_room(taken + 2, window)
        abstracts, details = self._read(source.context, taken)
        if not abstracts:
            raise SourceError("This term has no support document to extract from.")
        overlap = min(self.config.max_answer_tokens, (window - taken) // 2)
        spans = [span for abstract in abstracts for span in self._spans(question, abstract, overlap)]
        best: dict[str, float] = {}
        for score, text in sorted(spans, reverse=True):
            best.setdefault(text, score)
        return [Output(text, details={**details, "score": score}) for text, score in best.items()][
            : self.config.samples
        ]

    def _read(self, context: str, taken: int) -> tuple[list[str], dict[str, Any]]:
        """The abstracts, so that no span runs from one into the next, cut to the longest input."""
        abstracts = []
        total = taken
        limit = self.config.max_input_tokens
        for abstract in context.split(_SEPARATOR):
            offsets = self.loaded.tokenizer(
                abstract, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
            )["offset_mapping"]
            if kept := offsets[: max(0, limit - total) if limit else None]:
                abstracts.append(abstract[: kept[-1][1]].strip())
            total += len(offsets)
        return [abstract for abstract in abstracts if abstract], record_cut(total, limit or total)

    def _spans(self, question: str, abstract: str, overlap: int) -> Iterator[tuple[float, str]]:
        windows = self.loaded.tokenizer(
            question,
            abstract,
            truncation="only_second",
            max_length=self.loaded.max_length,
            stride=overlap,
            split_special_tokens=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        for index, offsets in enumerate(windows["offset_mapping"]):
            inputs = {
                name: torch.tensor([rows[index]], device=self.loaded.device)
                for name, rows in windows.items()
                if name in self.accepted
            }
            with inference():
                result = self.loaded.model(**inputs)
            inside = [place for place, part in enumerate(windows.sequence_ids(index)) if part == 1]
            totals = result.start_logits[0, inside, None].float() + result.end_logits[0, inside].float()
            allowed = torch.ones_like(totals, dtype=torch.bool).triu().tril(self.config.max_answer_tokens - 1)
            # Some spans are only white space, or repeat another's text.
            scores, best = totals[allowed].topk(min(self.config.samples + 8, int(allowed.sum())))
            for score, (first, last) in zip(scores.tolist(), allowed.nonzero()[best].tolist(), strict=True):
                if text := abstract[offsets[inside[first]][0] : offsets[inside[last]][1]].strip():
                    yield score, text

"""What the loop needs from a model: the next token's logits for a changing set of rows."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor


class Stepper(ABC):
    """Each row is one distinct continuation of one input. Rows stay in the order of their inputs."""

    prefix: tuple[int, ...] = ()
    """Tokens that the decoder is given before it writes."""

    @abstractmethod
    def start(self) -> Tensor:
        """Logits for the first token, a row for each input."""

    @abstractmethod
    def advance(self, parents: Tensor, tokens: Tensor) -> Tensor:
        """Make row i the old row `parents[i]` followed by `tokens[i]`, and give its logits.

        A row may have several children. One that has none is dropped.
        """

    def reweight(self, tokens: Tensor, log_probs: Tensor) -> Tensor:
        """Change the scores of each row's shortlist, after top-k and top-p."""
        return log_probs


def decoder_prefix(model: Any) -> tuple[int, ...]:
    """How the model's targets began in training: `</s><s>` for BART and LED."""
    start = model.generation_config.decoder_start_token_id
    if start is None:
        start = model.config.decoder_start_token_id
    if model.config.model_type in ("bart", "led"):
        return (start, model.config.bos_token_id)
    return (start,)

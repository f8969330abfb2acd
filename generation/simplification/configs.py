"""Settings of the simplification methods."""

from typing import Literal

from pydantic import Field, field_validator

from generation.config import long_text, names_model, with_default
from generation.decoding.config import DecodingConfig
from generation.templates import check_template


class PromptedSimplificationConfig(DecodingConfig):
    """Decoding defaults to the second paper's beam search."""

    model: str = names_model(
        "google/flan-t5-base",
        title="Model",
        description="Any instruction-tuned model, sequence-to-sequence or chat.",
    )
    template: str = long_text(
        "Rewrite this paragraph in simpler words:\n\n{text}",
        title="Prompt",
        description="{text} is one paragraph of the document.",
    )
    long_paragraphs: Literal["split", "refuse"] = Field(
        "split",
        title="Paragraphs too long for the model",
        description="Split them between sentences and record it, or refuse the document.",
    )
    do_sample: bool = with_default(DecodingConfig, "do_sample", False)
    min_new_tokens: int = with_default(DecodingConfig, "min_new_tokens", 0)
    max_new_tokens: int = with_default(DecodingConfig, "max_new_tokens", 512)

    @field_validator("template")
    @classmethod
    def _check_template(cls, template: str) -> str:
        return check_template(template, needs_one_of=["text"], may=[])

"""What the fine-tuned generators read. Training and generation share these functions."""

from typing import Any

from generation.data.terms import form_question
from generation.decoding.writer import Prompt
from generation.errors import SourceError
from generation.interface import Source
from generation.loading import LoadedModel
from generation.tokens import cut_right

CONTEXT_TAG, QUESTION_TAG, DEFINITION_TAG = GPT2_TAGS = ("<context>", "<question>", "<definition>")


def record_cut(tokens: int, kept: int) -> dict[str, Any]:
    return {"input_cut": {"tokens": tokens, "kept": kept}} if kept < tokens else {}


def require_room(needed: int, limit: int) -> None:
    if needed > limit:
        raise SourceError(f"The question takes {needed} tokens, but the model reads only {limit}.")


def trained_input_limit(loaded: LoadedModel, chosen: int | None, most: int) -> int:
    """The chosen length, or else the one used in training, within what the model can read."""
    manifest = loaded.checkpoint.manifest
    return min(chosen or (manifest.settings["max_input_tokens"] if manifest else most), most)


def bart_prompt(loaded: LoadedModel, source: Source, limit: int, *, with_support: bool) -> Prompt:
    """`question: ... context: ...` cut on the right, or the question alone."""
    question = form_question(source.text)
    opening = f"question: {question} context:" if with_support else question
    require_room(len(loaded.encode(opening)), limit)
    if not with_support:
        return Prompt(loaded.encode(opening), question)
    tokens = loaded.encode(f"{opening} {source.context}".rstrip())
    details = record_cut(len(tokens), limit) if source.context.strip() else {"no_support": True}
    return Prompt(cut_right(tokens, limit), question, details)


def gpt2_prompt(loaded: LoadedModel, source: Source, limit: int) -> Prompt:
    """The tagged support document and question, cut on the left."""
    context_tag, question_tag, definition_tag = loaded.tokenizer.convert_tokens_to_ids(list(GPT2_TAGS))
    question = form_question(source.text)
    closing = [question_tag, *loaded.encode(question, special_tokens=False), definition_tag]
    require_room(len(closing), limit)
    tokens = [context_tag, *loaded.encode(source.context, special_tokens=False), *closing]
    details = record_cut(len(tokens), limit) if source.context.strip() else {"no_support": True}
    return Prompt(tokens[-limit:], question, details)

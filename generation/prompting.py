"""Token ids for an instruction, in the form that the model was tuned on."""

from generation.loading import LoadedModel

_SLOT = "\ue000"


def encode_instruction(loaded: LoadedModel, instruction: str) -> list[int]:
    tokenizer = loaded.tokenizer
    if loaded.model.config.is_encoder_decoder or not tokenizer.chat_template:
        return loaded.encode(instruction)

    def render(content: str) -> str:
        turn = [{"role": "user", "content": content}]
        return str(tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False))

    def encode_markup(text: str) -> list[int]:
        return list(tokenizer(text, add_special_tokens=False)["input_ids"])

    markers = (token.content for token in tokenizer.added_tokens_decoder.values() if token.special)
    if not any(marker in instruction for marker in markers):
        return encode_markup(render(instruction))
    # A document that quotes the model's own markers must not end its turn.
    before, _, after = render(_SLOT).partition(_SLOT)
    return encode_markup(before) + loaded.encode(instruction, special_tokens=False) + encode_markup(after)

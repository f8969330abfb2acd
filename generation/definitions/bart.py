"""Fine-tuned BART, with and without support documents."""

from collections.abc import Sequence

from generation.decoding.writer import Prompt, Writer
from generation.definitions.configs import BartNoSdConfig, BartSdConfig
from generation.definitions.inputs import bart_prompt, trained_input_limit
from generation.interface import Method, Output, Source
from generation.loading import load_model


class BartWithSupport(Method[BartSdConfig | BartNoSdConfig]):
    with_support = True

    def __init__(self, name: str, config: BartSdConfig | BartNoSdConfig) -> None:
        super().__init__(name, config)
        self.loaded = load_model(config.model, "seq2seq", trained_by=[name])
        self.models["model"] = self.loaded.record
        self.writer = Writer(self.loaded, config)
        self.limit = trained_input_limit(self.loaded, config.max_input_tokens, self.writer.input_limit)

    def generate_batch(self, sources: Sequence[Source]) -> list[list[Output]]:
        return self.writer.write([self.prompt(source) for source in sources])

    def prompt(self, source: Source) -> Prompt:
        return bart_prompt(self.loaded, source, self.limit, with_support=self.with_support)


class BartWithoutSupport(BartWithSupport):
    with_support = False

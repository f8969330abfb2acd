"""The few-shot prompt, answered by a remote model such as the paper's GPT-3."""

from collections.abc import Sequence
from typing import Any

from generation.definitions.configs import RemoteConfig
from generation.definitions.endpoint import Endpoint
from generation.definitions.examples import SEPARATOR, few_shot_prompt
from generation.errors import SourceError
from generation.interface import Method, Output, Source, seed_for

_MOST_CHOICES = 100


class Remote(Method[RemoteConfig]):
    batch_size = 1

    def __init__(self, name: str, config: RemoteConfig) -> None:
        super().__init__(name, config)
        self.endpoint = Endpoint(config)
        # Each output's details hold what the endpoint says of its own version.
        self.models["model"] = {"name": config.model, "revision": "remote"}

    def generate_batch(self, sources: Sequence[Source]) -> list[list[Output]]:
        return [self._define(source) for source in sources]

    def _define(self, source: Source) -> list[Output]:
        """Asks again after an empty reply, and when a server returns fewer choices than asked."""
        prompt = few_shot_prompt(self.config.examples, source.text)
        outputs: list[Output] = []
        requests = empty_replies = 0
        while len(outputs) < self.config.samples and empty_replies <= self.config.retries:
            seed = seed_for(self.config.seed, f"{requests} {prompt}") % 2**31
            received = self._ask(prompt, min(self.config.samples - len(outputs), _MOST_CHOICES), seed)
            outputs += received
            requests += 1
            empty_replies += not received
        if not outputs:
            raise SourceError(f"The endpoint's reply was empty {empty_replies} times.")
        return outputs[: self.config.samples]

    def _ask(self, prompt: str, count: int, seed: int) -> list[Output]:
        config = self.config
        body: dict[str, Any] = {
            "model": config.model,
            "n": count,
            "max_tokens": config.max_new_tokens,
            "temperature": config.temperature,
            "top_p": config.top_p,
            "stop": [SEPARATOR],
            "seed": seed,
        }
        if config.api == "chat":
            reply = self.endpoint.post(
                "chat/completions", body | {"messages": [{"role": "user", "content": prompt}]}
            )
        else:
            reply = self.endpoint.post("completions", body | {"prompt": prompt})
        try:
            outputs = [self._read(choice, reply) for choice in reply["choices"]]
        except (LookupError, TypeError, AttributeError):
            raise SourceError(f"The endpoint's reply is not in the form of the {config.api} API.") from None
        return [output for output in outputs if output.text]

    def _read(self, choice: Any, reply: Any) -> Output:
        text = (choice["message"]["content"] if self.config.api == "chat" else choice["text"]) or ""
        details: dict[str, Any] = {
            name: self._clean(str(reply[name])) for name in ("model", "system_fingerprint") if reply.get(name)
        }
        if choice.get("finish_reason") == "length" and SEPARATOR not in text:
            details["reached_length_limit"] = True
        return Output(self._clean(text.partition(SEPARATOR)[0]), details=details)

    def _clean(self, text: str) -> str:
        """JSON can carry NUL and lone surrogates, which a database cannot."""
        return self.endpoint.hide_key(text).replace("\0", "").encode(errors="replace").decode().strip()

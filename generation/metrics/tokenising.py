"""The 13a tokeniser that SARI, FKGL and lengths share, and the splitter's name for signatures."""

from importlib.metadata import version

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

SPLITTER = f"sentencex-{version('sentencex')}"
_TOKENISER = Tokenizer13a()


def tokenise_13a(text: str) -> list[str]:
    tokenised: str = _TOKENISER(text)
    return tokenised.split()

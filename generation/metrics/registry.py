"""Every metric by name. Importing this loads none of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from generation.errors import GenerationError
from generation.metrics.base import MetricOptions, Result, Texts

REFERENCE, SOURCE, MODEL = "reference", "source", "model"


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    family: str
    function: str
    summary: str
    needs: tuple[str, ...] = ()
    decimals: int = 2

    def compute(self, texts: Texts, options: MetricOptions) -> Result:
        module, function = self.function.split(":")
        result: Result = getattr(import_module(f"generation.metrics.{module}"), function)(texts, options)
        return result


# fmt: off
METRICS = {metric.name: metric for metric in (
    Metric("rouge1", "ROUGE-1", "quality", "rouge:rouge1",
           "Words shared with the reference.", (REFERENCE,), 3),
    Metric("rouge2", "ROUGE-2", "quality", "rouge:rouge2",
           "Word pairs shared with the reference.", (REFERENCE,), 3),
    Metric("rougeL", "ROUGE-L", "quality", "rouge:rouge_l",
           "The longest word sequence shared with the reference.", (REFERENCE,), 3),
    Metric("bertscore", "BERTScore", "quality", "bertscore:bertscore",
           "Closeness to the reference in an encoder's embeddings.", (REFERENCE, MODEL), 3),
    Metric("avl", "AVL", "complexity", "complexity:academic_share",
           "The share of tokens in the academic word list.", (), 3),
    Metric("thing-explainer", "Thing Explainer", "complexity", "complexity:uncommon_share",
           "The share of tokens outside the thousand common words.", (), 3),
    Metric("function-words", "Function words", "complexity", "complexity:function_word_share",
           "The share of tokens that are function words.", (), 3),
    Metric("perplexity", "Perplexity", "complexity", "perplexity:perplexity",
           "How surprising a language model finds the text.", (MODEL,), 1),
    Metric("length", "Length", "complexity", "complexity:length",
           "Words and punctuation marks in an output."),
    Metric("flesch-kincaid", "Flesch-Kincaid", "complexity", "readability:flesch_kincaid",
           "The school grade of a system's outputs joined together."),
    Metric("sari", "SARI", "simplification", "sari:sari",
           "Words rightly added, kept and deleted.", (SOURCE, REFERENCE)),
    Metric("bleu", "BLEU", "simplification", "bleu:bleu",
           "Word sequences shared with the references.", (REFERENCE,)),
    Metric("fkgl", "FKGL", "simplification", "readability:fkgl",
           "The school grade, as simplification papers count it."),
    Metric("smart", "SMART", "simplification", "smart:smart",
           "Sentences matched, in order, with the reference's.", (REFERENCE,)),
    Metric("bartscore", "BARTScore", "simplification", "bartscore:bartscore",
           "How likely BART finds the output and the reference, given each other.",
           (REFERENCE, MODEL), 3),
    Metric("tokens", "Tokens", "simplification", "lengths:tokens", "Tokens in an output."),
    Metric("sentences", "Sentences", "simplification", "lengths:sentences",
           "Sentences in an output."),
)}
# fmt: on

_SHORTHANDS = {"rouge": ["rouge1", "rouge2", "rougeL"], "te": ["thing-explainer"]}


def _squash(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def find_metrics(names: Iterable[str]) -> list[Metric]:
    """The named metrics, each once. Case, hyphens and underscores make no difference."""
    known = {_squash(name): [name] for name in METRICS} | _SHORTHANDS
    found: dict[str, Metric] = {}
    for name in names:
        if _squash(name) not in known:
            raise GenerationError(f'There is no metric "{name}". Choose: {", ".join(METRICS)}.')
        found |= {one: METRICS[one] for one in known[_squash(name)]}
    return list(found.values())


def check_installed(metric: Metric) -> None:
    if MODEL in metric.needs and not (find_spec("torch") and find_spec("transformers")):
        raise GenerationError(
            f'{metric.name} runs a model, which needs: pip install "evalplatform[generation]"'
        )


def score(texts: Texts, names: Iterable[str], options: MetricOptions | None = None) -> dict[str, Result]:
    """Compute the named metrics, after checking that each has what it needs."""
    metrics = find_metrics(names)
    if not texts.outputs:
        raise GenerationError("There are no outputs to score.")
    for metric in metrics:
        check_installed(metric)
        if SOURCE in metric.needs and not texts.sources:
            raise GenerationError(f"{metric.name} needs the source of each output.")
        if REFERENCE in metric.needs and not (texts.references and all(texts.references)):
            raise GenerationError(f"{metric.name} needs a reference for each output.")
    return {metric.name: metric.compute(texts, options or MetricOptions()) for metric in metrics}

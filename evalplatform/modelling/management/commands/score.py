import json
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from evalplatform.intake.errors import IntakeError
from evalplatform.intake.lines import read_aligned
from evalplatform.intake.style_corpus import read_style_passages
from evalplatform.intake.wordlists import read_wordlist
from generation.data.splits import TRAIN
from generation.data.style import JOURNAL, NEWS, build_style_corpus
from generation.errors import GenerationError
from generation.metrics.base import PRESETS, MetricOptions, Result, Texts
from generation.metrics.registry import METRICS, find_metrics, score
from generation.metrics.wordlists import WordList, derive_academic_words

_MODEL_OPTIONS = (
    "perplexity_model",
    "bertscore_model",
    "bertscore_layer",
    "bartscore_model",
    "length_tokenizer",
)


class Command(BaseCommand):
    help = "Score a system's outputs in line-aligned text files. Needs no server or stored data."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--output", required=True, type=Path, help="the system's outputs, one a line")
        add("--source", type=Path, help="what each output was written from")
        add("--reference", action="extend", nargs="+", default=[], type=Path, help="may be repeated")
        add("--metric", action="extend", nargs="+", required=True, help=f"any of: {', '.join(METRICS)}")
        add("--json", action="store_true", help="print the result as JSON")
        add("--per-output", action="store_true", help="add each line's own score to the JSON")
        add(
            "--level",
            choices=["corpus", "document"],
            default="corpus",
            help="pool SARI, BLEU and FKGL, or average",
        )
        add("--preset", choices=PRESETS, default="small", help="the scoring models; default: small")
        add("--academic-words", type=Path, metavar="FILE", help="the AVL, or another academic list")
        add("--common-words", type=Path, metavar="FILE", help="Thing Explainer's list; default: wordfreq's")
        for side in (JOURNAL, NEWS):
            add(f"--{side}", action="extend", nargs="+", type=Path, help="text to derive academic words from")
        for name in _MODEL_OPTIONS:
            kind = int if name.endswith("layer") else str
            add(f"--{name.replace('_', '-')}", type=kind, help="in place of the preset's")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            names = [metric.name for metric in find_metrics(options["metric"])]
            results = score(_read_texts(options), names, _metric_options(options))
        except (GenerationError, IntakeError) as error:
            raise CommandError(str(error)) from error
        if options["json"]:
            described = {name: result.as_json(options["per_output"]) for name, result in results.items()}
            self.stdout.write(json.dumps(described))
            return
        for name, result in results.items():
            self.stdout.write(_describe(name, result))


def _read_texts(options: dict[str, Any]) -> Texts:
    given = [options["source"]] if options["source"] else []
    outputs, *others = read_aligned([options["output"], *given, *options["reference"]])
    # A blank line in one of several reference files means that this source has one reference fewer.
    references = [
        [text for text in texts if text] or [""] for texts in zip(*others[len(given) :], strict=True)
    ]
    return Texts(outputs, others[0] if given else (), references)


def _metric_options(options: dict[str, Any]) -> MetricOptions:
    changes = {name: options[name] for name in _MODEL_OPTIONS if options[name] is not None}
    if "bertscore_model" in changes and "bertscore_layer" not in changes:
        raise CommandError(
            "--bertscore-model needs --bertscore-layer, since the best layer differs by model."
        )
    for name in ("academic_words", "common_words"):
        if options[name]:
            changes[name] = WordList.of(options[name].stem, read_wordlist(options[name]))
    if "academic_words" not in changes and (options[JOURNAL] or options[NEWS]):
        changes["academic_words"] = _derive_from_files(options[JOURNAL] or [], options[NEWS] or [])
    return replace(PRESETS[options["preset"]], level=options["level"], **changes)


def _derive_from_files(*sides: list[Path]) -> WordList:
    journal, news = ([passage for path in paths for passage in read_style_passages(path)] for paths in sides)
    training = [one for one in build_style_corpus(journal, news) if one.split == TRAIN]
    return derive_academic_words(
        *([one.text for one in training if one.side == side] for side in (JOURNAL, NEWS))
    )


def _describe(name: str, result: Result) -> str:
    def number(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.3f}"

    parts = ", ".join(f"{part} {number(one.value)}" for part, one in result.parts.items())
    details = [f"({parts})" if parts else "", result.signature, result.note]
    return "  ".join([f"{name:16}{number(result.value):>9}", *filter(None, details)])

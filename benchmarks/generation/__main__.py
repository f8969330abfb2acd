"""python -m benchmarks.generation [--json]"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

from scipy.stats import mannwhitneyu

from benchmarks.generation import sample
from benchmarks.generation.controllers import steering_seconds
from benchmarks.generation.engines import Entry, Measurement, convert_for_ctranslate2, race
from generation.decoding.config import DecodingConfig
from generation.definitions.inputs import bart_prompt
from generation.devices import choose_device
from generation.errors import GenerationError
from generation.interface import Source
from generation.loading import load_model
from generation.metrics.base import Texts
from generation.metrics.registry import score

SAMPLES = DecodingConfig(samples=100, num_beams=1)
BEAM = DecodingConfig(do_sample=False)
# Inputs as (terms, tokens in each), and settings.
JOBS = {
    "short": ((1, 20), SAMPLES),
    "long": ((1, 1000), SAMPLES),
    "pool": ((1, 20), DecodingConfig(samples=100)),
    "beam": ((16, 28), BEAM),
    "short-int8": ((1, 20), SAMPLES.model_copy(update={"int8": True})),
    "beam-int8": ((16, 28), BEAM.model_copy(update={"int8": True})),
}
INT8_JOBS = ("short", "short-int8", "beam", "beam-int8")
# Our job, the peer, the peer's job and the target.
RATIOS = {
    "samples_short": ("short", "transformers", "short", 4.0),
    "samples_long": ("long", "transformers", "long", 4.0),
    "samples_long_ct2": ("long", "ctranslate2", "long", 2.5),
    "paper_pool": ("pool", "transformers", "pool", 3.0),
    "beam": ("beam", "transformers", "beam", 3.0),
    "beam_ct2": ("beam", "ctranslate2", "beam", None),
    "int8": ("short-int8", "transformers", "short", 7.0),
}


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class Bench:
    def __init__(self, model: str, converted: Path, repeats: int, threads: int) -> None:
        self.model = model
        self.converted = converted
        self.repeats = repeats
        self.threads = threads
        self.loaded = load_model(model, "seq2seq")
        self.measured: dict[tuple[str, str], Measurement] = {}

    def inputs(self, job: str) -> list[Sequence[int]]:
        terms, tokens = JOBS[job][0]
        sources = [Source(term, term, sample.support_for(term, 100)) for term in sample.HELD_OUT][:terms]
        return [bart_prompt(self.loaded, source, tokens, with_support=True).tokens for source in sources]

    def measure(self, names: Sequence[str]) -> None:
        """Everything that these ratios need. Jobs on the same inputs race each other."""
        wanted = set()
        for name in names:
            job, peer, peer_job, _ = RATIOS[name]
            wanted |= {("ours", job), (peer, peer_job)}
        if "int8" in names:
            wanted |= {("ours", job) for job in INT8_JOBS}
        if any(engine == "ctranslate2" for engine, _ in wanted):
            apart(convert_for_ctranslate2, self.model, self.converted)
        for family in JOBS:
            pairs = sorted(pair for pair in wanted if pair[1].removesuffix("-int8") == family)
            entries = [self._entry(*pair) for pair in pairs]
            results = race(entries, self.repeats, self.threads)
            for (engine, job), entry, result in zip(pairs, entries, results, strict=True):
                if sum(map(bool, result.texts)) != self.repeats * len(entry.inputs) * entry.config.samples:
                    raise GenerationError(f"{engine} left outputs of the {job} job missing or empty.")
                print(
                    f"{job}, {engine}: {result.seconds:.2f} s, {result.peak_megabytes:.0f} MB",
                    file=sys.stderr,
                )
                self.measured[engine, job] = result

    def _entry(self, engine: str, job: str) -> Entry:
        model = str(self.converted) if engine == "ctranslate2" else self.model
        return Entry(engine, model, self.inputs(job), JOBS[job][1])

    def ratio(self, name: str) -> float:
        job, peer, peer_job, _ = RATIOS[name]
        ours, theirs = self.measured["ours", job], self.measured[peer, peer_job]
        if name == "beam" and ours.texts != theirs.texts:
            raise GenerationError("Beam search differs from transformers' own.")
        if job in ("short", "long") and mannwhitneyu(_lengths(ours), _lengths(theirs)).pvalue < 1e-4:
            raise GenerationError(f"Our samples for the {job} job differ in length from those of {peer}.")
        return theirs.seconds / ours.seconds

    def int8_rouge(self) -> dict[str, float | None]:
        """ROUGE-L against the references, in both precisions."""
        values = {}
        for job in INT8_JOBS:
            texts = self.measured["ours", job].texts
            (terms, _), config = JOBS[job]
            references = [
                [text] for text in list(sample.HELD_OUT.values())[:terms] for _ in range(config.samples)
            ]
            values[job] = score(Texts(texts, references=references * self.repeats), ["rougeL"])[
                "rougeL"
            ].value
        return values


def _lengths(measurement: Measurement) -> list[int]:
    return [len(text.split()) for text in measurement.texts]


def run_benchmark(model: str, names: Sequence[str], repeats: int, threads: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(model, Path(scratch) / "converted", repeats, threads)
        compared = [name for name in names if name in RATIOS]
        bench.measure(compared)
    ratios = {name: bench.ratio(name) for name in compared}
    report: dict[str, Any] = {"ratios": ratios}
    if "samples_long" in ratios:
        ours, theirs = (bench.measured[engine, "long"].peak_megabytes for engine in ("ours", "transformers"))
        ratios["samples_long_memory"] = theirs / ours
    if "int8" in ratios:
        report["rouge_l"] = bench.int8_rouge()
    if "controllers" in names:
        seconds = apart(steering_seconds, model, bench.inputs("short")[0], repeats, threads)
        report["cost_against_plain"] = {name: spent / seconds["plain"] for name, spent in seconds.items()}
    report["measurements"] = {
        f"{job}, {engine}": {
            "seconds": one.seconds,
            "runs": one.runs,
            "peak_megabytes": one.peak_megabytes,
            "mean_words": fmean(_lengths(one)),
            "distinct_share": len(set(one.texts)) / len(one.texts),
        }
        for (engine, job), one in bench.measured.items()
    }
    packages = [name for name in ("torch", "transformers", "ctranslate2") if find_spec(name)]
    setup = {
        "model": bench.loaded.record,
        "device": choose_device().type,
        "threads": threads,
        "repeats": repeats,
    }
    return report | {"setup": setup | {name: version(name) for name in packages}}


def main() -> None:
    names = [*RATIOS, "controllers"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.generation", description=__doc__)
    parser.add_argument("--model", help="a fine-tuned BART; by default bart-base is briefly tuned, once")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--repeats", type=int, choices=range(1, 100), metavar="N", default=3)
    parser.add_argument("--threads", type=int, choices=range(1, 257), metavar="N", default=2)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not find_spec("ctranslate2"):
        print("Leaving out CTranslate2. To include it: pip install ctranslate2", file=sys.stderr)
        options.only = [name for name in options.only if not name.endswith("_ct2")]
    try:
        if choose_device().type != "cpu":
            raise GenerationError('This benchmark compares CPU engines. Set CUDA_VISIBLE_DEVICES="".')
        model = options.model or str(apart(sample.briefly_tuned_model))
        report = run_benchmark(model, options.only, options.repeats, options.threads)
    except GenerationError as error:
        sys.exit(f"Error: {error}")
    if options.json:
        print(json.dumps(report, indent=1))
        return
    targets = {name: ratio[3] for name, ratio in RATIOS.items()} | {"samples_long_memory": 3.0}
    for name, ratio in report["ratios"].items():
        target = targets[name]
        verdict = f"target {target}: {'met' if ratio >= target else 'missed'}" if target else ""
        print(f"{name:<24}{ratio:6.2f}×  {verdict}")
    for section in ("rouge_l", "cost_against_plain"):
        for name, value in report.get(section, {}).items():
            print(f"{section}, {name}: {value:.3f}")


if __name__ == "__main__":
    main()

"""Ratings a second over real HTTP, beside Potato: python -m benchmarks.rating_cycle [--json]

It starts its own PostgreSQL, and installs Potato in an environment of its own on first use.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.rating.load import Load
from benchmarks.rating.potato import VERSION, measure_potato
from benchmarks.rating.product import Product
from benchmarks.rating.scenarios import ITEMS, RATERS, Scenarios
from tests.servers import NotInstalled, PostgreSQL

DATABASES = ("sqlite", "postgresql")
TARGETS = {"potato": 10, "p95": 10, "large": 0.8, "nearly_rated": 0.8}


def measure(databases: list[str], repeats: int, seconds: float) -> dict[str, list[Load]]:
    """The peer and the product take turns, so that a slow spell of the machine hits both."""
    loads: dict[str, list[Load]] = defaultdict(list)

    def note(name: str, load: Load) -> None:
        print(f"{name}: {load.rate:.1f} a second, {len(load.errors)} errors", file=sys.stderr)
        loads[name].append(load)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sites = {}
        for name in databases:
            url = stack.enter_context(PostgreSQL()).create_database("rating") if name == "postgresql" else ""
            sites[name] = Scenarios(Product(folder / name, url), repeats, seconds)
            stack.enter_context(sites[name].product.running())
        print("The studies are ready.", file=sys.stderr)
        for turn in range(repeats):
            note("potato", measure_potato(folder / f"potato-{turn}", ITEMS, RATERS, seconds))
            for name, site in sites.items():
                note(name, site.rate("plain"))
                note(f"{name}, large", site.rate("large"))
                note(f"{name}, nearly_rated", site.rate(f"nearly rated {turn}"))
        for name, site in sites.items():
            note(f"{name}, arrivals", site.arrive())
            note(f"{name}, beside an import", site.rate_beside_an_import())
            note(f"{name}, beside results", site.rate_beside_results())
            site.product.verify()
    return loads


def summarise(loads: dict[str, list[Load]], databases: list[str]) -> dict[str, Any]:
    figures: dict[str, dict[str, Any]] = {
        name: {
            "per_second": median(load.rate for load in runs),
            "p95_seconds": median(load.p95 for load in runs),
            "cycles": sum(len(load.times) for load in runs),
            "errors": sum(len(load.errors) for load in runs),
            "runs": [load.rate for load in runs],
        }
        for name, runs in loads.items()
    }
    ratios = {}
    for name in databases:
        ours, theirs = figures[name], figures["potato"]
        ratios[f"potato_{name}"] = ours["per_second"] / theirs["per_second"]
        ratios[f"p95_{name}"] = theirs["p95_seconds"] / ours["p95_seconds"]
        for study in ("large", "nearly_rated"):
            ratios[f"{study}_{name}"] = figures[f"{name}, {study}"]["per_second"] / ours["per_second"]
    worst = {kind: min(ratios[f"{kind}_{name}"] for name in databases) for kind in TARGETS}
    return {"ratios": worst | ratios, "measurements": figures}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rating_cycle", description=__doc__)
    parser.add_argument("--database", choices=DATABASES, help="only this one")
    parser.add_argument("--repeats", type=int, choices=range(1, 10), metavar="N", default=3)
    parser.add_argument("--seconds", type=int, choices=range(1, 61), metavar="N", default=10)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    databases = [options.database] if options.database else list(DATABASES)
    try:
        loads = measure(databases, options.repeats, options.seconds)
    except NotInstalled as error:
        sys.exit(f"Error: {error}. Install it, or pass --database sqlite.")
    report = summarise(loads, databases)
    report["setup"] = {"potato": VERSION, "repeats": options.repeats, "seconds": options.seconds}
    if options.json:
        print(json.dumps(report, indent=1))
    else:
        for name, one in report["measurements"].items():
            timing = f"{one['per_second']:7.1f} a second, p95 {one['p95_seconds']:6.3f} s"
            print(f"{name:<32}{timing}, {one['errors']} errors")
        for name, target in TARGETS.items():
            ratio = report["ratios"][name]
            print(f"{name:<32}{ratio:7.2f}×  target {target}: {'met' if ratio >= target else 'missed'}")
    errors = [
        error for name, runs in loads.items() if name != "potato" for one in runs for error in one.errors
    ]
    if errors:
        sys.exit(f"{len(errors)} cycles failed, the first with: {errors[0]}")


if __name__ == "__main__":
    main()

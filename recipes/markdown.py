"""Markdown tables for the recipes' reports."""

import re
from collections.abc import Iterable, Mapping, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"([\\|<*_`\[])", r"\\\1", " ".join(cell.split())) or "–" for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(headings), f"|{' :-- |' * len(headings)}", *map(line, rows)])


def cpu_time_table(seconds: Mapping[str, float]) -> str:
    steps = {**seconds, "Total": sum(seconds.values())}
    return table(["Step", "CPU minutes"], ([step, f"{spent / 60:.1f}"] for step, spent in steps.items()))

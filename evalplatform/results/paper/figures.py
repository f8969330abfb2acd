"""A figure as a recipe, and its rendering as SVG, PDF or PNG."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evalplatform.web.drawing import drawing

CONTENT_TYPES = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}
# Okabe and Ito's colours stay apart for colour-blind readers; markers repeat the distinction.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vP*"
WIDTH = 5.4
LEGEND_CHARACTERS = 56
STYLE = {
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#767676",
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "evalplatform",
    "pdf.fonttype": 42,
}
UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@dataclass(frozen=True)
class Figure:
    """`draw` gets a Matplotlib figure of `height` inches. `description` stands in for the picture."""

    title: str
    description: str
    draw: Callable[[Any], None]
    height: float

    @property
    def pixels(self) -> tuple[int, int]:
        return round(WIDTH * 96), round(self.height * 96)


def render(figure: Figure, format: str, *, stamp: str = "") -> bytes:
    buffer = io.BytesIO()
    with drawing((WIDTH, figure.height), STYLE) as canvas:
        figure.draw(canvas)
        if stamp:
            canvas.suptitle(stamp, x=0.99, ha="right", fontsize=9, color="#8a4b00")
        canvas.savefig(buffer, format=format, dpi=300, metadata=UNDATED[format])
    return buffer.getvalue()


def shorten(label: str, most: int = 24) -> str:
    """Keeps both ends, since names often differ only at the end."""
    flat = " ".join(label.split())
    return flat if len(flat) <= most else f"{flat[: most - 10]}…{flat[-9:]}"


def add_legend(canvas: Any, handles: list[Any], labels: list[str]) -> None:
    # Left to itself, Matplotlib would drop a label that starts with an underscore.
    shown = [f" {shorten(label)}" for label in labels]
    widths = [len(label) + 5 for label in shown]
    columns = max(1, len(shown) if sum(widths) <= LEGEND_CHARACTERS else LEGEND_CHARACTERS // max(widths))
    # Matplotlib fills columns, and a scale should read across.
    order = sorted(range(len(shown)), key=lambda index: index % columns)
    canvas.legend(
        [handles[index] for index in order],
        [shown[index] for index in order],
        loc="outside lower center",
        ncols=columns,
        handletextpad=0.2,
        columnspacing=1.2,
    )

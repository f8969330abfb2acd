"""Matplotlib, one thread at a time: its settings and fonts are global, and the web server has threads."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_drawing = threading.Lock()


@contextmanager
def drawing(size: tuple[float, float], style: dict[str, Any] | None = None) -> Iterator[Any]:
    """An empty figure of `size` inches. Draw on it and save it before leaving the block."""
    with _drawing:
        # Matplotlib takes most of a second to import, and only figures need it.
        import matplotlib.figure

        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        with matplotlib.rc_context(style):  # type: ignore[arg-type]
            yield matplotlib.figure.Figure(figsize=size, layout="constrained")

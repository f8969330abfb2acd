from collections.abc import Iterator

LINES_SHOWN = 5


class Notes:
    """What a reader changed or left out, counted by kind so that memory stays flat."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self._lines: dict[str, list[int]] = {}

    def count(self, what: str, line: int | None = None, times: int = 1) -> None:
        self.counts[what] = self.counts.get(what, 0) + times
        lines = self._lines.setdefault(what, [])
        if line is not None and len(lines) <= LINES_SHOWN and line not in lines:
            lines.append(line)

    def __iter__(self) -> Iterator[str]:
        for what, count in self.counts.items():
            lines = self._lines[what]
            shown = ", ".join(map(str, lines[:LINES_SHOWN]))
            more = ", …" if len(lines) > LINES_SHOWN else ""
            place = f" (line{'s' if len(lines) > 1 else ''} {shown}{more})" if lines else ""
            yield f"{what}: {count:,}{place}"

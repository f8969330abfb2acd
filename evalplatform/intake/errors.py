class IntakeError(ValueError):
    """A file or a value cannot be read. The message names the cause and, where known, the place."""

    def __init__(self, cause: str, *, file: str = "", line: int | None = None) -> None:
        self.cause = cause
        self.file = file
        self.line = line
        place = ", ".join(part for part in (file, f"line {line}" if line else "") if part)
        super().__init__(f"{place}: {cause}" if place else cause)


def quote(text: str, limit: int = 60) -> str:
    """A user's value, short enough to stand in a message."""
    flat = " ".join(text[: limit * 2].split())
    return f'"{flat}"' if len(text) <= limit else f'"{flat[: limit - 1]}…"'

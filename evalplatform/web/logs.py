import json
import logging
import re
from datetime import UTC, datetime

# Rater pages, invitations, study links and password resets carry their secret in the path, and crowd
# platforms add workers' ids after it.
_SECRET_PATH = re.compile(r"/(r|invitations|join|password)/[\w./-]{16,}(\?[^\s'\"]*)?")


def hide_tokens(text: str) -> str:
    return _SECRET_PATH.sub(r"/\1/[hidden]", text)


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return hide_tokens(super().format(record))


class JsonFormatter(logging.Formatter):
    """One object a line. A call adds keys with `extra={"facts": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": hide_tokens(record.getMessage()),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            entry["traceback"] = hide_tokens(self.formatException(record.exc_info))
        return json.dumps(entry, default=str)

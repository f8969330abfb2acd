import logging
import re

# Rater pages, invitations and study links carry their secret in the path.
_SECRET_PATH = re.compile(r"/(r|invitations|join|password)/[\w./-]{16,}")


class TokenHidingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _SECRET_PATH.sub(r"/\1/[hidden]", super().format(record))

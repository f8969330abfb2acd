"""`python -m tests.on_postgresql COMMAND...` runs a command with DATABASE_URL naming a throw-away server."""

import os
import signal
import subprocess
import sys

from tests.servers import NotInstalled, PostgreSQL


def main(command: list[str]) -> int:
    # Leaves the `with` block, so that the server is stopped.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with PostgreSQL(durable=False) as server:
        environment = {**os.environ, "DATABASE_URL": server.create_database("evalplatform")}
        status = subprocess.call(command, env=environment)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
    except (NotInstalled, FileNotFoundError) as error:
        sys.exit(f"Error: {error}")

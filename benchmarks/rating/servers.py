import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.rating.load import Browser, Failed


@contextmanager
def serving(
    command: list[str], port: int, path: str, folder: Path, environment: dict[str, str]
) -> Iterator[None]:
    """Run a server until the block ends, once `path` answers."""
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 300
        while not _answers(port, path):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.2)
        yield
    finally:
        server.terminate()
        try:
            server.wait(20)
        except subprocess.TimeoutExpired:
            server.kill()


def _answers(port: int, path: str) -> bool:
    try:
        Browser(port).send(path)
    except Failed:
        return False
    return True

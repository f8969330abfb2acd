"""Running the web server and the workers side by side, and starting again whichever dies."""

import ctypes
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from django.conf import settings

from evalplatform.errors import Refusal
from evalplatform.jobs.models import Queue

logger = logging.getLogger(__name__)

HOST = "127.0.0.1"
PR_SET_PDEATHSIG = 1
STOPPING_SECONDS = 10


def web_command(host: str, port: int) -> list[str]:
    return [
        *(sys.executable, "-m", "gunicorn", "evalplatform.wsgi", "--preload"),
        *(f"--bind={host}:{port}", f"--workers={settings.WEB_PROCESSES}", "--threads=8"),
        *("--timeout=120", "--graceful-timeout=5", "--log-level=warning", "--no-control-socket"),
        # Prolific's signed addresses are long.
        "--limit-request-line=8190",
    ]


def worker_commands() -> list[list[str]]:
    return [[sys.executable, "-m", "evalplatform", "worker", f"--queue={queue}"] for queue in Queue.values]


def require_free_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except (OSError, OverflowError) as error:
        raise Refusal(f"Port {port} cannot be used ({error}). Choose another with --port.") from None


def supervise(commands: list[list[str]], is_up: Callable[[], bool], on_up: Callable[[], None]) -> None:
    """Run until SIGINT or SIGTERM."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *received: stopping.set())
    has_started = False
    processes = [_start(command) for command in commands]
    try:
        while not stopping.wait(1 if has_started else 0.1):
            if not has_started and (has_started := is_up()):
                on_up()
            for index, command in enumerate(commands):
                if (status := processes[index].poll()) is None:
                    continue
                name = " ".join(command[2:5])
                # A part that fails this early is misconfigured, and would only fail again.
                if status > 0 and not has_started:
                    raise Refusal(f"`{name}` did not start. Its message is above.")
                logger.warning("`%s` ended with status %s. Starting it again.", name, status)
                processes[index] = _start(command)
    finally:
        _stop(processes)


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True


def _start(command: list[str]) -> subprocess.Popen[bytes]:
    def prepare() -> None:
        if sys.platform == "linux":
            # Leave nothing running if this process is killed outright.
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
        if "worker" in command:
            # Raters come before background work.
            os.nice(5)

    return subprocess.Popen(command, preexec_fn=prepare)


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOPPING_SECONDS
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

"""Private, throw-away PostgreSQL and Redis servers on loopback, for tests and benchmarks."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Self

import psycopg
import redis


class NotInstalled(Exception):
    pass


def _own_ports() -> Iterator[int]:
    """Below those that the system hands out, and apart for each test process, so none is taken meanwhile."""
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    first = 20_000 + 500 * (int(worker.removeprefix("gw")) % 24 + 1 if worker else 0)
    # Starting anywhere keeps two runs on one machine apart too.
    return islice(cycle(range(first, first + 500)), os.getpid() * 101 % 500, None)


_PORTS = _own_ports()


def free_port() -> int:
    for port in islice(_PORTS, 500):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("No port is free.")


class Server:
    """Runs for the length of a `with` block. In between, `stop` and `start` keep its port."""

    stop_signal = signal.SIGTERM

    def __init__(self) -> None:
        self.port = free_port()
        self._owner: dict[str, Any] = {}
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix=f"evalplatform-{type(self).__name__.lower()}-"))
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    def start(self) -> None:
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self._command(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                **self._owner,
            )
        deadline = time.monotonic() + 120
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.05)

    def stop(self) -> None:
        if self._process is not None:
            self._process.send_signal(self.stop_signal)
            self._process.wait(60)
            self._process = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def _prepare(self) -> None:
        pass

    def _command(self) -> list[str]:
        raise NotImplementedError

    def _answers(self) -> bool:
        raise NotImplementedError


class PostgreSQL(Server):
    """Stopping it is a crash: it writes no checkpoint, and recovers from its log at the next start.

    With `durable=False` it never waits for the disk. That still survives a crash of the server, though not
    one of the machine, so it suits tests and would flatter a benchmark.
    """

    stop_signal = signal.SIGQUIT

    def __init__(self, durable: bool = True, options: Sequence[str] = ()) -> None:
        super().__init__()
        self.durable, self.options = durable, options
        self.programs = _find_postgresql()
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            account = pwd.getpwnam("postgres")
            self._owner = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}

    @property
    def url(self) -> str:
        return self.url_of("postgres")

    def url_of(self, database: str) -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def create_database(self, name: str) -> str:
        """The URL of a new, empty database."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return self.url_of(name)

    def _prepare(self) -> None:
        if self._owner:
            os.chown(self.folder, self._owner["user"], self._owner["group"])
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        command = [str(self.programs / "initdb"), "--pgdata=data", *options]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self._owner)
        if done.returncode:
            raise RuntimeError(f"initdb failed:\n{done.stderr}")

    def _command(self) -> list[str]:
        options = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "max_connections": 200,
            "fsync": "on" if self.durable else "off",
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        return [str(self.programs / "postgres"), "-D", "data", *flags, *self.options]

    def _answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url, connect_timeout=10):
            return True
        return False


class Redis(Server):
    """Keeps nothing on disk, so a restart loses every message."""

    def __init__(self) -> None:
        super().__init__()
        if not shutil.which("redis-server"):
            raise NotInstalled("redis-server is not on the PATH")

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def _command(self) -> list[str]:
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def _answers(self) -> bool:
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return bool(client.ping())
        return False


def _find_postgresql() -> Path:
    if program := shutil.which("initdb"):
        return Path(program).resolve().parent
    # Debian keeps the server's programs off the PATH, in a folder for each version.
    found = list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        raise NotInstalled("PostgreSQL's initdb is not on the PATH")
    return max(found, key=lambda path: float(path.parents[1].name)).parent

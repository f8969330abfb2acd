"""A full disk without privileges: the kernel refuses every write that a process makes to a file."""

import subprocess
from contextlib import suppress
from pathlib import Path


def limit_files(pid, size):
    """For a process that the test started, and its descendants. `size` is 0 or "unlimited"."""
    # A child may end at any moment.
    with suppress(FileNotFoundError, ProcessLookupError):
        status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        # As the process's owner, since even root may lack the right to limit another user.
        owner = {"user": int(status["Uid"].split()[0]), "group": int(status["Gid"].split()[0])}
        subprocess.run(["prlimit", f"--pid={pid}", f"--fsize={size}:"], **owner)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            limit_files(int(child), size)

"""Fresh virtual environments that hold only what the project declares, with nothing downloaded.

Each dependency is a link into the environment that runs the tests.
"""

import os
import subprocess
import sys
import sysconfig
import tomllib
import venv
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests.installation import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def link_packages(requirements, folder):
    """Link these packages, and all that they require, into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    waiting, seen = [Requirement(text) for text in requirements], set()
    while waiting:
        wanted = waiting.pop()
        if (key := (wanted.name.lower(), frozenset(wanted.extras))) in seen:
            continue
        seen.add(key)
        package = distribution(wanted.name)
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            with suppress(FileExistsError):
                (folder / name).symlink_to(package.locate_file(name))
        waiting += [
            needed
            for needed in map(Requirement, package.requires or [])
            if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ["", *wanted.extras])
        ]


class Environment:
    def __init__(self, folder, extra=None):
        venv.create(folder, symlinks=True)
        self.folder, self.program = folder, folder / "bin/evalplatform"
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        declared = PROJECT["project"]
        link_packages(
            declared["dependencies"] + declared["optional-dependencies"].get(extra, []), self.packages
        )

    def install(self, requirement):
        """pip checks that every requirement is met, and may fetch none."""
        builder = self.folder / "builder"
        link_packages(PROJECT["build-system"]["requires"], builder)
        pip = [sys.executable, "-m", "pip", f"--python={self.folder}/bin/python", "install"]
        done = subprocess.run(
            [*pip, "--no-index", "--no-build-isolation", "--no-compile", "--no-cache-dir", requirement],
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONPATH": str(builder)},
        )
        assert done.returncode == 0, done.stderr
        return self

    def installed_files(self):
        files = (
            path for name in ("evalplatform", "generation") for path in (self.packages / name).rglob("*")
        )
        kept = (path for path in files if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(self.packages).as_posix(): path.read_bytes() for path in kept}

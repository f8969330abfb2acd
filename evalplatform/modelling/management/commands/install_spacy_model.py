import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management import BaseCommand, CommandError

from generation.metrics.analysis import SPACY_MODEL, spacy_model_is_installed

_CONDA_PACKAGE = f"spacy-model-{SPACY_MODEL}=3.8"
_TIMEOUT_SECONDS = 300


class Command(BaseCommand):
    help = (
        f"Install spaCy's {SPACY_MODEL}, which the complexity measures use: "
        "from conda-forge if micromamba is on the PATH, or else with spaCy's own downloader."
    )
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        if find_spec("spacy") is None:
            raise CommandError('spaCy is not installed. Run: pip install ".[generation]"')
        if spacy_model_is_installed():
            self.stdout.write(f"{SPACY_MODEL} is installed already.")
            return
        try:
            if shutil.which("micromamba"):
                _copy_from_conda_forge(Path(sysconfig.get_path("purelib")))
            else:
                _run(sys.executable, "-m", "spacy", "download", SPACY_MODEL)
        except (OSError, subprocess.SubprocessError) as error:
            said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip() or str(error)
            raise CommandError(
                f"{SPACY_MODEL} could not be installed: {said.splitlines()[-1]}\n"
                "Until it is, the measures use a simpler tagger, which their signatures name."
            ) from error
        self.stdout.write(f"Installed {SPACY_MODEL}.")


def _copy_from_conda_forge(site_packages: Path) -> None:
    # Beside its destination, so that the package appears whole or not at all.
    with TemporaryDirectory(dir=site_packages, prefix=".") as scratch:
        prefix = Path(scratch) / "environment"
        only_this = ("--no-deps", "--override-channels", "--channel", "conda-forge", _CONDA_PACKAGE)
        _run("micromamba", "create", "--yes", "--quiet", "--always-copy", "--prefix", str(prefix), *only_this)
        metadata = next(prefix.rglob(f"{SPACY_MODEL}-*.dist-info"), None)
        if metadata is None:
            raise FileNotFoundError(f"{_CONDA_PACKAGE} did not hold the model.")
        shutil.copytree(metadata, site_packages / metadata.name, dirs_exist_ok=True)
        metadata.with_name(SPACY_MODEL).rename(site_packages / SPACY_MODEL)


def _run(*command: str) -> None:
    subprocess.run(command, check=True, capture_output=True, timeout=_TIMEOUT_SECONDS)

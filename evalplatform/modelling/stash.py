"""Keeps a job's input files where every worker can read them, until the job has succeeded."""

import re
import shutil
import uuid
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from evalplatform.errors import Refusal
from evalplatform.intake.limits import check_file
from evalplatform.jobs.files import discard_files, fetch_files, publish_files

Incoming = Path | UploadedFile


def _root() -> Path:
    return Path(settings.MEDIA_ROOT) / "modelling"


def stash_files(files: Sequence[Incoming], in_folders: str = "*") -> list[str]:
    """Copy the files, each under its own name, and give what a job needs to find them again.

    A folder becomes a zip of its files that match `in_folders`.
    """
    if not files:
        raise Refusal("Choose at least one file.")
    for file in files:
        if isinstance(file, Path) and not file.is_dir():
            check_file(file, str(file))
    return [_stash(file, in_folders).relative_to(_root()).as_posix() for file in files]


def _stash(file: Incoming, in_folders: str) -> Path:
    given = file.resolve().name if isinstance(file, Path) else file.name or ""
    # Articles take their names from their files, so as much is kept as a file system allows.
    name = re.sub(r"[^\w.(),'&+ -]", "_", given).encode()[-240:].decode(errors="ignore").lstrip(".") or "file"
    target = _root() / uuid.uuid4().hex / name
    target.parent.mkdir(parents=True)
    if not isinstance(file, Path):
        with target.open("wb") as copy:
            copy.writelines(file.chunks())
    elif file.is_dir():
        target = target.with_name(f"{name}.zip")
        with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
            for member in filter(Path.is_file, file.rglob(in_folders)):
                archive.write(member, member.relative_to(file))
    else:
        shutil.copyfile(file, target)
    publish_files(target)
    return target


def stashed_paths(names: Iterable[str]) -> list[Path]:
    return [fetch_files(_root() / name) for name in names]


def discard_stash(names: Iterable[str]) -> None:
    for name in names:
        discard_files((_root() / name).parent)

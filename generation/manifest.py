"""The record that makes a folder a trained model. It is written last."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from generation.errors import ModelUnavailableError
from generation.training.interface import Progress

MANIFEST_FILE = "manifest.json"
FORMAT = 1


class _Versioned(BaseModel):
    format: int = 1


class Manifest(BaseModel):
    format: int = FORMAT
    name: str
    trainer: str
    sha256: str
    """Of the model's files. Outputs record it as the model's revision."""
    base_model: dict[str, str]
    settings: dict[str, Any]
    data_sha256: str
    examples: dict[str, int]
    metrics: dict[str, float]
    curve: list[Progress]
    details: dict[str, Any]
    versions: dict[str, str]
    device: str
    cpu_seconds: float
    """Spent by the run that finished the model; work before a resumed checkpoint is left out."""
    created_at: str


def read_manifest(folder: Path | str) -> Manifest | None:
    path = Path(folder) / MANIFEST_FILE
    if not path.is_file():
        return None
    try:
        stored = path.read_bytes()
        if _Versioned.model_validate_json(stored).format > FORMAT:
            raise ModelUnavailableError(
                f"The model in '{folder}' was made by a newer version. Upgrade to use it."
            )
        return Manifest.model_validate_json(stored)
    except ValidationError as error:
        raise ModelUnavailableError(f"{path} is not the manifest of a trained model.") from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    partial = folder / f".{MANIFEST_FILE}"
    partial.write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    partial.replace(folder / MANIFEST_FILE)


def hash_model_files(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in relative.parts)
        if path.is_file() and not hidden and path.name != MANIFEST_FILE:
            with path.open("rb") as file:
                digest.update(relative.as_posix().encode())
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()

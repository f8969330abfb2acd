"""Typed readers for the environment variables that configure an installation."""

import os
import secrets
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured


def read_text(name: str) -> str:
    return os.environ.get(name, "").strip()


def read_secret(name: str) -> str:
    """The variable, or the contents of the file that NAME_FILE names."""
    if not (path := read_text(f"{name}_FILE")):
        return read_text(name)
    try:
        return Path(path).read_text().strip()
    except (OSError, UnicodeError) as error:
        raise ImproperlyConfigured(f"{name}_FILE cannot be read: {error}") from None


def read_flag(name: str) -> bool:
    value = read_text(name).lower()
    if value not in {"", "0", "1", "true", "false", "yes", "no"}:
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return value in {"1", "true", "yes"}


def read_choice(name: str, choices: Sequence[str]) -> str:
    """The first choice is the default."""
    value = read_text(name).lower() or choices[0]
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def read_count(name: str, default: int) -> int:
    value = read_text(name) or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number from 1, not {value!r}.")
    return int(value)


def read_seconds(name: str, default: float) -> float:
    value = read_text(name) or str(default)
    try:
        seconds = float(value)
    except ValueError:
        seconds = 0
    if not 0 < seconds < float("inf"):
        raise ImproperlyConfigured(f"{name} must be a positive number of seconds, not {value!r}.")
    return seconds


def read_origin(name: str) -> str:
    value = read_text(name).rstrip("/")
    try:
        parts = urlsplit(value)
        is_origin = parts.scheme in {"http", "https"} and bool(parts.hostname) and parts.port != 0
        is_origin = is_origin and not (parts.path or parts.query or parts.fragment or parts.username)
    except ValueError:
        is_origin = False
    if value and not is_origin:
        raise ImproperlyConfigured(f"{name} must look like https://ratings.example.org, not {value!r}.")
    return value


def prepare_home() -> Path:
    home = Path(read_text("EVALPLATFORM_HOME") or "~/.evalplatform").expanduser().absolute()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"EVALPLATFORM_HOME ({home}) cannot be created: {error}") from error
    return home


def keep_secret(path: Path, size: int = 48) -> str:
    """The secret in `path`, made on first use. Processes that start together agree on it."""
    try:
        if not path.exists():
            _write_once(path, secrets.token_urlsafe(size))
        return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"{path} cannot be used: {error.strerror}.") from error


def _write_once(path: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return

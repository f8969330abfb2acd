"""An OpenAI-compatible endpoint: paced, retried, and careful with its key.

The address and key come only from the environment, so neither reaches a stored setting, and
nobody who can start a job can point the key at another host.
"""

import json
import os
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from generation.definitions.configs import RemoteConfig
from generation.errors import GenerationError, ModelUnavailableError, SourceError

_LONGEST_WAIT = 60.0
_LONGEST_REPLY = 4 << 20
_TRY_AGAIN = (408, 409, 429)
_MISCONFIGURED = (401, 403, 404)

# By address, so that the pace holds from one chunk or job to the next.
_last_request: dict[str, float] = {}


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the key to wherever it points."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


class Endpoint:
    def __init__(self, config: RemoteConfig) -> None:
        self.config = config
        prefix = "GENERATION_REMOTE" + ("" if config.endpoint == "default" else f"_{config.endpoint.upper()}")
        self._url = os.environ.get(f"{prefix}_URL", "").strip().rstrip("/")
        self._key = os.environ.get(f"{prefix}_KEY", "").strip()
        if not self._url.startswith(("http://", "https://")):
            raise ModelUnavailableError(
                f"The endpoint '{config.endpoint}' is not set up. In the worker's environment, set "
                f"{prefix}_URL to its address (usually ending in /v1) and {prefix}_KEY to its key."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelUnavailableError(f"{prefix}_KEY holds characters that a key cannot have.")
        self._has_answered = False

    def post(self, path: str, body: dict[str, Any]) -> Any:
        for attempt in range(self.config.retries + 1):
            wait = 2.0**attempt
            try:
                reply = self._send(path, body)
            except HTTPError as error:
                fault = f"answered {error.code}: {self._reason(error)}"
                if error.code in _MISCONFIGURED or error.code < 400:
                    raise self._failure(fault, lasting=True) from None
                if error.code < 500 and error.code not in _TRY_AGAIN:
                    raise self._failure(fault, lasting=False) from None
                asked = error.headers.get("Retry-After", "")
                wait = float(asked) if asked.replace(".", "", 1).isdecimal() else wait
                unreachable = False
            except (OSError, HTTPException, ValueError) as error:
                cause = type(getattr(error, "reason", error)).__name__
                fault, unreachable = f"gave no usable answer ({cause})", True
            else:
                self._has_answered = True
                return reply
            if attempt < self.config.retries:
                time.sleep(min(wait, _LONGEST_WAIT))
        raise self._failure(f"was tried {attempt + 1} times and last {fault}", lasting=unreachable)

    def hide_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def _send(self, path: str, body: dict[str, Any]) -> Any:
        if self._url in _last_request:
            due = _last_request[self._url] + 60 / self.config.requests_per_minute
            time.sleep(max(0.0, due - time.monotonic()))
        _last_request[self._url] = time.monotonic()
        headers = {"Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        request = Request(f"{self._url}/{path}", json.dumps(body).encode(), headers)
        with build_opener(_NoRedirects).open(request, timeout=self.config.timeout_seconds) as response:
            return json.loads(response.read(_LONGEST_REPLY))

    def _reason(self, error: HTTPError) -> str:
        with error:
            # Refusals of a key often quote part of it.
            if error.code in (401, 403):
                return "the key was refused"
            try:
                reason = str(json.loads(error.read(_LONGEST_REPLY))["error"]["message"])
            except (OSError, HTTPException, ValueError, LookupError, TypeError):
                reason = str(error.reason)
        return self.hide_key(reason)[:300].rstrip(".")

    def _failure(self, fault: str, *, lasting: bool) -> GenerationError:
        """A fault that every term would meet stops the work, unless some are already done."""
        kind = ModelUnavailableError if lasting and not self._has_answered else SourceError
        return kind(f"The endpoint '{self.config.endpoint}' {fault}.")

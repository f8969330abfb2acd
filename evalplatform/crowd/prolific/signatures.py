"""Prolific's secure study addresses, which carry a signed token."""

import logging
from functools import cache

import jwt

from evalplatform.crowd.endpoints import prolific_keys_url
from evalplatform.errors import Refusal

logger = logging.getLogger(__name__)

CLOCK_SLACK_SECONDS = 60
_INVALID = "This link has expired or was not made by Prolific. Please open the study again from Prolific."


def check_signature(token: str, address: str, expected: dict[str, str]) -> None:
    """Refuse unless Prolific signed the `expected` values for the study at `address`."""
    try:
        key = _key_store(prolific_keys_url()).get_signing_key_from_jwt(token)
        options: jwt.types.Options = {"require": ["exp", "aud"], "verify_aud": False}
        claims = jwt.decode(token, key, algorithms=["RS256"], leeway=CLOCK_SLACK_SECONDS, options=options)
    except jwt.PyJWKClientConnectionError as error:
        logger.warning("Prolific's signing keys could not be fetched: %s", error)
        raise Refusal("We could not reach Prolific to check your link. Please reload this page.") from None
    except (jwt.PyJWTError, ValueError):
        raise Refusal(_INVALID) from None
    # The audience is the study's address, with or without its parameters.
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    is_ours = address.rstrip("/") in {str(audience).split("?")[0].rstrip("/") for audience in audiences}
    signed = claims.get("prolific")
    if not (is_ours and isinstance(signed, dict) and expected.items() <= signed.items()):
        raise Refusal(_INVALID)


@cache
def _key_store(url: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(url, lifespan=3600, timeout=5)

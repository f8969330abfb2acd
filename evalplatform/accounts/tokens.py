import hashlib
import secrets


def new_token() -> str:
    return secrets.token_urlsafe(24)


def hash_token(token: str) -> str:
    """Only this is stored, so a copy of the database opens no link."""
    return hashlib.sha256(token.encode()).hexdigest()

"""Limits on guessing passwords, kept in the database so that every web process counts together."""

from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from evalplatform.accounts.models import Attempt

MINUTES = 15
# The first limit is the tight one, so a stranger elsewhere cannot lock an account's owner out with it.
MOST_FOR_ACCOUNT_FROM_ADDRESS = 8
MOST_FOR_ACCOUNT = 50
# Only failures count, and a classroom behind one address stays far below this.
MOST_FROM_ADDRESS = 300


def allow_attempt(request: HttpRequest, account: str) -> bool:
    """Count an attempt, unless there were too many. It counts as failed until it is forgiven."""
    Attempt.objects.filter(at__lt=timezone.now() - timedelta(minutes=MINUTES)).delete()
    # Stored before counting, so that attempts made at the same moment see each other.
    attempt = Attempt.objects.create(account=_digest(account), address=_digest(client_address(request)))
    for_account = Attempt.objects.filter(account=attempt.account)
    is_allowed = (
        for_account.filter(address=attempt.address).count() <= MOST_FOR_ACCOUNT_FROM_ADDRESS
        and for_account.count() <= MOST_FOR_ACCOUNT
        and Attempt.objects.filter(address=attempt.address).count() <= MOST_FROM_ADDRESS
    )
    if not is_allowed:
        attempt.delete()
    return is_allowed


def forgive_attempts(account: str) -> None:
    Attempt.objects.filter(account=_digest(account)).delete()


def client_address(request: HttpRequest) -> str:
    # The proxy adds the last entry. The ones before it are whatever the client sent.
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    return forwarded if settings.BEHIND_PROXY and forwarded else request.META.get("REMOTE_ADDR", "")


def _digest(text: str) -> str:
    """People type passwords into the name field, and an address identifies someone."""
    return salted_hmac("evalplatform.attempt", text, algorithm="sha256").hexdigest()

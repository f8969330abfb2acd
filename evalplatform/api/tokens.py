"""Making, checking and revoking API tokens."""

from typing import Any

from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from evalplatform.accounts.access import role_in
from evalplatform.accounts.models import Project, Role, User
from evalplatform.accounts.tokens import hash_token, new_token
from evalplatform.api.models import Token
from evalplatform.errors import Refusal
from evalplatform.intake.text import clean_text

# Lets secret scanners, and people, tell what a stray token is.
PREFIX = "evp_"


def _may_use_api(user: User, project: Project) -> bool:
    role = role_in(user, project)
    return user.is_active and role is not None and role.covers(Role.RESEARCHER)


def create_token(project: Project, user: User, name: str, *, read_only: bool = False) -> tuple[Token, str]:
    """The token and its secret, which is not stored and cannot be shown again."""
    if not _may_use_api(user, project):
        raise Refusal(f"{user} is not a researcher or admin of {project}.")
    if not 0 < len(name := clean_text(name)) <= 100:
        raise Refusal("Give the token a name of up to 100 characters, such as the script that uses it.")
    secret = PREFIX + new_token()
    return project.tokens.create(
        user=user, name=name, token_hash=hash_token(secret), read_only=read_only
    ), secret


def revoke_token(token: Token) -> None:
    Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        live = Token.objects.filter(revoked_at=None).select_related("user", "project")
        token = live.filter(token_hash=hash_token(key)).first()
        if token is None or not _may_use_api(token.user, token.project):
            raise AuthenticationFailed("This token is unknown or revoked, or its user has left the project.")
        # Once a day, so that reading seldom has to wait for the database's write lock.
        if token.last_used_on != (today := timezone.localdate()):
            Token.objects.filter(pk=token.pk).update(last_used_on=today)
        return token.user, token


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "Made on a project's API page."}

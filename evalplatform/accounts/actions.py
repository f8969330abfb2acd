from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.text import slugify

from evalplatform.accounts.models import Invitation, Membership, Project, Role, User
from evalplatform.accounts.tokens import hash_token, new_token
from evalplatform.errors import Refusal

INVITATION_DAYS = 14


@transaction.atomic
def create_project(name: str, admin: User | None = None) -> Project:
    name = name.strip()
    if not 0 < len(name) <= 100:
        raise Refusal("A project's name has 1 to 100 characters.")
    stem = slug = slugify(name)[:50] or "project"
    number = 1
    while Project.objects.filter(slug=slug).exists():
        number += 1
        slug = f"{stem}-{number}"
    project = Project.objects.create(name=name, slug=slug)
    if admin:
        project.memberships.create(user=admin, role=Role.ADMIN)
    return project


def invite(project: Project, role: str, places: int = 1, user: User | None = None) -> str:
    """The token of a new invitation link. It cannot be shown again."""
    if not 1 <= places <= 1000:
        raise Refusal("An invitation is for 1 to 1,000 people.")
    token = new_token()
    project.invitations.create(
        role=role,
        token_hash=hash_token(token),
        places_left=places,
        expires_at=timezone.now() + timedelta(days=INVITATION_DAYS),
        created_by=user,
    )
    return token


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(places_left__gt=0, expires_at__gt=timezone.now())


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Join the project. An invitation can raise a member's role, but never lowers it."""
    current = invitation.project.memberships.filter(user=user).first()
    if current and Role(current.role).covers(Role(invitation.role)):
        return
    if not open_invitations().filter(pk=invitation.pk).update(places_left=F("places_left") - 1):
        raise Refusal("This invitation has just been used up. Ask for a new one.")
    Membership.objects.update_or_create(
        project=invitation.project, user=user, defaults={"role": invitation.role}
    )


@transaction.atomic
def change_role(membership: Membership, role: str) -> None:
    if role not in Role.values:
        raise Refusal(f"The roles are {', '.join(Role.values)}.")
    if role != Role.ADMIN:
        _keep_an_admin(membership)
    membership.role = role
    membership.save()


@transaction.atomic
def remove_member(membership: Membership) -> None:
    """Their ratings stay."""
    _keep_an_admin(membership)
    membership.delete()


def _keep_an_admin(leaving: Membership) -> None:
    admins = Membership.objects.select_for_update().filter(project=leaving.project_id, role=Role.ADMIN)
    if list(admins) == [leaving]:
        raise Refusal("A project needs an admin. Make someone else an admin first.")

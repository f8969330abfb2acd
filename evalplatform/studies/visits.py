"""Letting a rater in. A visit's token is all that their pages need: no account, and no cookie."""

from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone
from django.utils.crypto import salted_hmac

from evalplatform.accounts.models import Membership, Project, User
from evalplatform.accounts.tokens import hash_token, new_token
from evalplatform.errors import Refusal
from evalplatform.studies.models import Enrolment, Participant, Rating, Study, Visit
from evalplatform.studies.places import give_up_places, locked_study
from evalplatform.studies.protocols.schema import Protocol
from evalplatform.studies.queries import visit_by_id, visit_by_token


def member_participant(project: Project, user: User) -> Participant:
    own = project.participants.filter(channel=Participant.Channel.MEMBER)
    if known := own.filter(user=user).first():
        return known
    # A deleted or renamed account leaves its name behind, with ratings that are not this user's.
    taken = own.filter(external_id=user.username).exclude(user=user).exists()
    name = f"{user.username} ({user.pk})" if taken else user.username
    return own.get_or_create(
        project=project, channel=Participant.Channel.MEMBER, external_id=name, defaults={"user": user}
    )[0]


def open_visit(
    study: Study, participant: Participant, assignment: str = "", size: int | None = None
) -> Visit:
    """Start a visit, or resume the one that this rater has for the assignment. Nothing is reserved yet."""
    with locked_study(study.pk) as study:
        if study.is_simulated or study.state == Study.State.DRAFT:
            raise Refusal("This study is not open to raters.")
        first_stage = stages_of(study.protocol)[0]
        enrolment, _ = study.enrolments.get_or_create(
            participant=participant, defaults={"stage": first_stage}
        )
        rules = study.protocol.assignment
        if size is None and not rules.repeatable:
            size = rules.task_size
        visit = enrolment.visits.filter(external_assignment=assignment).first() or Visit(
            enrolment=enrolment, external_assignment=assignment, size=size, nonce=new_token()
        )
        if visit.revoked_at:
            visit.nonce, visit.revoked_at = new_token(), None
        if visit.token_hash != (token_hash := hash_token(visit_token(visit))):
            visit.token_hash = token_hash
            visit.save()
        return visit


def visit_token(visit: Visit) -> str:
    """Made from the visit's random nonce and the server's secret, so that coming back gives the same link."""
    digest = salted_hmac("evalplatform.visit", visit.nonce, algorithm="sha256").digest()
    return urlsafe_b64encode(digest[:24]).decode()


def find_visit(token: str) -> Visit | None:
    return visit_by_token(hash_token(token))


@contextmanager
def locked_visit(visit: Visit) -> Iterator[Visit]:
    """Take the study's lock, and give the visit, its enrolment and its study as they now are."""
    with locked_study(visit.enrolment.study_id) as study:
        yield visit_by_id(visit.pk, study)


def release_visit(visit: Visit) -> None:
    """Return what the visit holds to the pool. An answer that still comes is stored."""
    with locked_study(visit.enrolment.study_id):
        give_up_places(visit.ratings.filter(state=Rating.State.HELD))


def revoke_visit(visit: Visit) -> None:
    """Make the visit's link useless. Entering the study again gives a new one."""
    with locked_study(visit.enrolment.study_id):
        release_visit(visit)
        Visit.objects.filter(pk=visit.pk).update(revoked_at=timezone.now())


def revoke_member_visits(instance: Membership, **signal: object) -> None:
    """Someone who has left a project keeps no way into its studies."""
    own = {"enrolment__participant__user": instance.user_id, "enrolment__study__project": instance.project_id}
    for visit in Visit.objects.filter(**own).select_related("enrolment"):
        revoke_visit(visit)


def stages_of(protocol: Protocol) -> list[Enrolment.Stage]:
    """What a rater goes through, in order."""
    wanted = {
        Enrolment.Stage.CONSENT: bool(protocol.consent),
        Enrolment.Stage.DEMOGRAPHICS: bool(protocol.demographics),
        Enrolment.Stage.INSTRUCTIONS: True,
        Enrolment.Stage.TRAINING: protocol.has_training,
        Enrolment.Stage.RATING: True,
    }
    return [stage for stage, is_wanted in wanted.items() if is_wanted]

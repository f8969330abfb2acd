"""The protocols that a project can choose from: the built-in ones and its own."""

from django.db import transaction

from evalplatform.accounts.models import Project
from evalplatform.errors import Refusal
from evalplatform.studies.models import CustomProtocol, Study
from evalplatform.studies.protocols.parsing import built_in_protocols, parse_protocol
from evalplatform.studies.protocols.schema import Protocol


def available_protocols(project: Project) -> dict[str, str]:
    """The YAML of each, by name."""
    return built_in_protocols() | dict(project.protocols.values_list("name", "text"))


def find_protocol(project: Project, name: str) -> str:
    protocols = available_protocols(project)
    if name not in protocols:
        raise Refusal(f"There is no protocol {name!r}. The protocols are: {', '.join(protocols)}.")
    return protocols[name]


def default_rules(protocol: Protocol) -> dict[str, int | None]:
    """The study's fields that start out as its protocol says."""
    return {
        "ratings_per_item": protocol.assignment.ratings_per_item,
        "lease_minutes": protocol.assignment.lease_minutes,
        "pass_percent": protocol.quality.pass_percent,
        "allowed_failures": protocol.quality.allowed_failures,
        "low_effort_seconds": protocol.quality.low_effort_seconds,
    }


@transaction.atomic
def save_protocol(project: Project, name: str, text: str) -> CustomProtocol:
    """Drafts that use the protocol follow the change. Launched studies keep the form they had."""
    if name in built_in_protocols():
        raise Refusal(f"{name!r} is a built-in protocol. Choose another name for yours.")
    rules = default_rules(parse_protocol(text))
    for draft in project.studies.select_for_update().filter(state=Study.State.DRAFT, protocol_name=name):
        for field, before in default_rules(draft.protocol).items():
            if getattr(draft, field) == before:
                setattr(draft, field, rules[field])
        draft.protocol_text = text
        draft.save()
    return CustomProtocol.objects.update_or_create(project=project, name=name, defaults={"text": text})[0]

"""Checks a request or a response against botocore's own model of the MTurk API."""

import re
from functools import cache

import botocore.session

_TYPES = {"string": str, "integer": int, "long": int, "boolean": bool, "timestamp": (int, float)}


@cache
def mturk_model():
    return botocore.session.get_session().get_service_model("mturk")


def faults_in(value, shape, place=""):
    """Stricter than botocore's client, which checks no pattern, enumeration or upper limit."""
    if shape.type_name == "structure":
        yield from (f"{place}.{name} is missing" for name in shape.required_members if name not in value)
        for name, member in value.items():
            if name in shape.members:
                yield from faults_in(member, shape.members[name], f"{place}.{name}")
            else:
                yield f"{place}.{name} is unknown"
    elif shape.type_name == "list":
        for member in value:
            yield from faults_in(member, shape.member, f"{place}[]")
    elif not isinstance(value, _TYPES[shape.type_name]):
        yield f"{place} is not a {shape.type_name}"
    else:
        rules, size = shape.metadata, len(value) if isinstance(value, str) else value
        if not rules.get("min", size) <= size <= rules.get("max", size):
            yield f"{place} is out of range"
        if value not in rules.get("enum", [value]) or not re.search(rules.get("pattern", ""), str(value)):
            yield f"{place} cannot be {value!r}"

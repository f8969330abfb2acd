"""Prompt templates, in which only the named placeholders are special."""

import re
from collections.abc import Collection

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def check_template(template: str, *, needs_one_of: Collection[str], may: Collection[str]) -> str:
    used = set(PLACEHOLDER.findall(template))
    known = [*needs_one_of, *may]
    if unknown := sorted(used.difference(known)):
        raise ValueError(f"{{{unknown[0]}}} is not a placeholder; use {_listed(known)}")
    if used.isdisjoint(needs_one_of):
        raise ValueError(f"the template must contain {_listed(needs_one_of)}")
    return template.replace("\r\n", "\n")


def fill_template(template: str, **values: str) -> str:
    """Fill in one pass, so that braces in the values stay text."""
    return PLACEHOLDER.sub(lambda match: values[match[1]], template)


def _listed(names: Collection[str]) -> str:
    return " or ".join(f"{{{name}}}" for name in names)

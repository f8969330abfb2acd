"""Reading a protocol from YAML, with errors that name the line."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import ValidationError

from evalplatform.errors import Refusal
from evalplatform.studies.protocols.consistency import find_faults
from evalplatform.studies.protocols.schema import Location, Protocol

BUILT_IN_DIR = Path(__file__).parent / "builtin"
LONGEST_PROTOCOL = 200_000
DEEPEST_NESTING = 10

_PLAIN_MESSAGES = {
    "missing": "this is missing",
    "extra_forbidden": "there is no such setting",
    "model_type": "this should be a group of `name: value` lines",
    "list_type": "this should be a list, such as [first, second]",
    "string_type": "this should be text; put it in quotes if it holds a colon or starts with a bracket",
}


class Problem(NamedTuple):
    line: int
    message: str


class ProtocolError(Refusal):
    def __init__(self, *problems: Problem) -> None:
        self.problems = sorted(problems)
        super().__init__("\n".join(f"Line {line}: {message}" for line, message in self.problems))


def built_in_protocols() -> dict[str, str]:
    """The YAML of each built-in protocol, by name."""
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(BUILT_IN_DIR.glob("*.yaml"))}


@lru_cache(maxsize=128)
def parse_protocol(text: str) -> Protocol:
    lines: dict[Location, int] = {}
    data = _plain(_compose(text), (), lines)

    def problem(place: Location, message: str) -> Problem:
        nearest = next(place[:depth] for depth in range(len(place), -1, -1) if place[:depth] in lines)
        name = next((f"`{part}`: " for part in reversed(place) if isinstance(part, str)), "")
        return Problem(lines[nearest], f"{name}{message.removeprefix('Value error, ').rstrip('.')}.")

    try:
        protocol = Protocol.model_validate(data)
    except ValidationError as error:
        found = [
            problem(each["loc"], _PLAIN_MESSAGES.get(each["type"], each["msg"])) for each in error.errors()
        ]
        raise ProtocolError(*found) from None
    if found := [problem(*fault) for fault in find_faults(protocol)]:
        raise ProtocolError(*found)
    return protocol


def _compose(text: str) -> yaml.Node:
    if len(text) > LONGEST_PROTOCOL:
        raise ProtocolError(Problem(1, f"A protocol has at most {LONGEST_PROTOCOL:,} characters."))
    try:
        _refuse_aliases_and_depth(text)
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise ProtocolError(Problem(mark.line + 1 if mark else 1, f"Not YAML: {error.problem}.")) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ProtocolError(Problem(line, "This line holds a control character.")) from None
    if root is None:
        raise ProtocolError(Problem(1, "The protocol is empty."))
    return root


def _refuse_aliases_and_depth(text: str) -> None:
    """Either lets a short text stand for a huge one."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.AliasEvent):
            raise ProtocolError(Problem(line, "Put text that starts with * in quotes."))
        if depth > DEEPEST_NESTING:
            raise ProtocolError(Problem(line, "This is nested too deeply."))


def _plain(node: yaml.Node, place: Location, lines: dict[Location, int]) -> Any:
    """Lists, dicts and strings only, so that Yes, No and 007 stay as they were written."""
    line = lines.setdefault(place, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(child, (*place, index), lines) for index, child in enumerate(node.value)]
    if isinstance(node, yaml.ScalarNode):
        if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in node.value):
            raise ProtocolError(Problem(line, "This text holds an escape that is no character."))
        return node.value
    mapping = {}
    for key, child in node.value:
        name = str(key.value)
        if (*place, name) in lines:
            raise ProtocolError(Problem(key.start_mark.line + 1, f"`{name}` is given twice."))
        lines[*place, name] = key.start_mark.line + 1
        if child.value != "" or getattr(child, "style", None):
            mapping[name] = _plain(child, (*place, name), lines)
    return mapping

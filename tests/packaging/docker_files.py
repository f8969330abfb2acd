"""Reads the Dockerfile and the Compose file, as far as running their commands needs."""

import json
import re
from dataclasses import dataclass, field, replace

import yaml

from tests.installation import ROOT

DOCKER = ROOT / "docker"


@dataclass
class Image:
    user: str = ""
    command: list = field(default_factory=list)
    health: list = field(default_factory=list)
    environment: dict = field(default_factory=dict)
    runs: tuple = ()
    copied: tuple = ()


def read_images():
    images = {}
    for line in (DOCKER / "Dockerfile").read_text().replace("\\\n", " ").splitlines():
        instruction, _, rest = line.partition(" ")
        match instruction:
            case "FROM":
                parent, _, name = rest.split()
                image = images[name] = replace(images.get(parent, Image()))
            case "USER":
                image.user = rest
            case "CMD":
                image.command = json.loads(rest)
            case "HEALTHCHECK":
                image.health = json.loads(rest.partition("CMD ")[2])
            case "ENV":
                image.environment = image.environment | dict(pair.split("=") for pair in rest.split())
            case "RUN":
                image.runs += (rest,)
            case "COPY" if "--from" not in rest:
                image.copied += tuple(rest.split()[:-1])
    return images


def read_services(variables):
    """Each service, with what it leaves to its image filled in."""
    text = re.sub(
        r"\$\{(\w+)[^}]*\}", lambda found: variables[found[1]], (DOCKER / "compose.yaml").read_text()
    )
    images, services = read_images(), yaml.safe_load(text)["services"]
    for service in services.values():
        image = images[service["build"]["target"]] if "build" in service else Image()
        service.setdefault("user", image.user)
        service.setdefault("command", image.command)
        service["health"] = service["healthcheck"]["test"][1:] if "healthcheck" in service else image.health
        service["environment"] = image.environment | service["environment"]
    return services


def example_variables():
    return dict(re.findall(r"^(\w+)=(.*)$", (DOCKER / "example.env").read_text(), re.MULTILINE))

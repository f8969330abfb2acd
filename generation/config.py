"""The base of every configuration, and the marks that forms are built from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import PydanticUndefined


@dataclass(frozen=True)
class ModelField:
    """What a field that names a model accepts."""

    trained_by: tuple[str, ...]
    """Trainers whose results fit. Empty when the field takes only a pretrained model."""
    pretrained: bool
    """Whether a hub name, or a folder without a manifest, fits too."""


class Config(BaseModel):
    """Flat, frozen and strict, so that a misspelt setting is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, protected_namespaces=())

    seed: int = Field(0, ge=0, lt=2**31, title="Seed", description="The same seed gives the same result.")

    @classmethod
    def fields_naming_models(cls) -> dict[str, ModelField]:
        found = {}
        for name, field in cls.model_fields.items():
            marks: Any = field.json_schema_extra
            if marks and "trained_by" in marks:
                found[name] = ModelField(tuple(marks["trained_by"]), marks["pretrained"])
        return found


def names_model(
    default: Any = PydanticUndefined,
    *,
    title: str,
    description: str,
    trained_by: Sequence[str] = (),
    pretrained: bool = True,
) -> Any:
    """A field that holds a hub name (optionally `name@revision`) or a folder."""
    return Field(
        default,
        min_length=1,
        title=title,
        description=description,
        json_schema_extra={"trained_by": list(trained_by), "pretrained": pretrained},
    )


def advanced(default: Any, *, title: str, description: str, **limits: Any) -> Any:
    """A field that most people leave alone, which forms may fold away."""
    return Field(
        default,
        title=title,
        description=description,
        json_schema_extra={"advanced": True},
        **limits,
    )


def long_text(default: str, *, title: str, description: str) -> Any:
    """A field of several lines."""
    return Field(
        default,
        max_length=20_000,
        title=title,
        description=description,
        json_schema_extra={"multiline": True},
    )


def with_default(config: type[Config], name: str, default: Any) -> Any:
    """An inherited field with another default, keeping its title, limits and marks."""
    field = config.model_fields[name]
    limits = {
        bound: getattr(rule, bound)
        for rule in field.metadata
        for bound in ("ge", "gt", "le", "lt", "min_length", "max_length")
        if hasattr(rule, bound)
    }
    return Field(
        default,
        title=field.title,
        description=field.description,
        json_schema_extra=field.json_schema_extra,
        **limits,
    )

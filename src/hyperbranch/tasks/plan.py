"""Which methods `auto` tries, with which settings, and the config that repeats its choice."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from hyperbranch.models.settings import Settings
from hyperbranch.models.table import find_method
from hyperbranch.tasks.members import share_settings

HYPERBOLIC = "khgcn"
"""The member that `auto` always keeps, for its embedding."""


class AutoSettings(Settings):
    methods: list[str] | None = Field(None, min_length=1)
    """The methods to compare."""
    blend: dict[str, NonNegativeFloat] | None = None
    """The weight of each method. With this, nothing is compared."""

    @field_validator("methods", mode="before")
    @classmethod
    def _split_text(cls, value: Any) -> Any:
        return [name.strip() for name in value.split(",")] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_blend(self) -> Self:
        if self.blend is not None and not any(self.blend.values()):
            raise ValueError("blend needs a method with a weight above 0")
        if self.blend and self.methods and (others := set(self.blend) - set(self.methods)):
            raise ValueError(f"blend weighs {min(others)}, which is not among methods")
        return self


@dataclass(frozen=True)
class Plan:
    members: dict[str, Settings]
    """The methods to fit."""
    candidates: list[str]
    """Those of them that may predict."""
    blend: dict[str, float] | None
    """Their weights, once these are settled."""

    def narrowed(self, names: Collection[str]) -> "Plan":
        """The plan for only these candidates."""
        kept = {name: self.members[name] for name in self.members if name in {*names, HYPERBOLIC}}
        return replace(self, members=kept, candidates=[name for name in kept if name in names])

    def config(self) -> dict[str, Any]:
        tables = {name: settings.as_dict() for name, settings in self.members.items()}
        return {"blend": self.blend} | {name: table for name, table in tables.items() if table}


def plan_auto(
    task: str,
    usual: Sequence[str],
    defaults: Mapping[str, Mapping[str, Any]],
    given: Mapping[str, Any],
) -> Plan:
    """Read `auto`'s settings. `defaults` hold for what the user has not set, by method."""
    keys = list(AutoSettings.model_fields)
    own = AutoSettings.parse({key: given[key] for key in keys if key in given}, "auto")
    blend = own.blend and {name: weight for name, weight in own.blend.items() if weight}
    candidates = list(dict.fromkeys(blend or own.methods or usual))
    names = list(dict.fromkeys([HYPERBOLIC, *candidates]))
    for name in names:
        find_method(task, name)
    tables = {
        name: {key: value for key, value in defaults[name].items() if key not in given}
        | dict(given.get(name, {}))
        for name in defaults
        if isinstance(given.get(name, {}), Mapping)
    }
    return Plan(share_settings(task, names, {**given, **tables}, besides=keys), candidates, blend)

"""Which methods `auto` tries, with which settings, and the config that repeats its choice."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from hyperbranch.errors import InputError
from hyperbranch.models.registry import METHODS, parse_settings
from hyperbranch.tasks.members import share_settings
from hyperbranch.training.settings import Settings

log = logging.getLogger(__name__)

_HYPERBOLIC = {"classes": "khgcn", "links": "khgcn", "labels": "khime"}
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

    def among(self, able: dict[str, Settings]) -> "Plan":
        """The plan for the members that can run. A blend that the user gave stays as it is."""
        if self.blend is not None:
            return self
        return Plan(able, [name for name in self.candidates if name in able] or list(able), None)

    def fallback(self, usual: Collection[str]) -> list[str]:
        """The candidates to blend evenly, for want of data to compare them on."""
        names = [name for name in self.candidates if name in usual] or self.candidates
        log.warning("Too little data to compare methods, so auto takes %s.", " + ".join(names))
        return names

    def narrowed(self, names: Collection[str]) -> "Plan":
        """The plan for only these candidates."""
        wanted = {*names, *_HYPERBOLIC.values()}
        kept = {name: settings for name, settings in self.members.items() if name in wanted}
        return replace(self, members=kept, candidates=[name for name in kept if name in names])

    def config(self) -> dict[str, Any]:
        tables = {name: settings.as_dict() for name, settings in self.members.items()}
        choice = {"methods": self.candidates} if self.blend is None else {"blend": self.blend}
        return choice | {name: table for name, table in tables.items() if table}


def plan_named(task: str, method: str, given: Mapping[str, Any]) -> Plan:
    return Plan({method: parse_settings(task, method, given)}, [method], {method: 1.0})


def plan_auto(task: str, usual: Sequence[str], given: Mapping[str, Any]) -> Plan:
    keys = list(AutoSettings.model_fields)
    own = AutoSettings.parse({key: given[key] for key in keys if key in given}, "auto")
    blend = own.blend and {name: weight for name, weight in own.blend.items() if weight}
    candidates = list(dict.fromkeys(blend or own.methods or usual))
    names = list(dict.fromkeys([_HYPERBOLIC[task], *candidates]))
    for name in given.keys() & METHODS[task].keys() - set(names):
        raise InputError(
            f"auto does not train {name}, so its settings would do nothing. "
            "Name it with --method, or add it to the setting methods"
        )
    return Plan(share_settings(task, names, given, besides=keys), candidates, blend)

"""The table of methods. A new method is one file, and one line here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from hyperbranch.errors import InputError
from hyperbranch.models.base import Model
from hyperbranch.models.settings import Settings


@dataclass(frozen=True)
class Method:
    path: str
    """The model's class, as "module:Class" under `hyperbranch.models`. It loads on first use."""
    preset: Mapping[str, Any] = field(default_factory=dict)
    """The settings that make that class this method."""

    @property
    def model(self) -> type[Model[Any]]:
        module, name = self.path.split(":")
        return getattr(import_module(f"hyperbranch.models.{module}"), name)


CLASSES: dict[str, Method] = {}

LINKS: dict[str, Method] = {}

LABELS: dict[str, Method] = {
    "frequency": Method("labels.frequency:LabelFrequency"),
    "vote": Method("labels.vote:NeighbourVote"),
    "spectral": Method("labels.ridge:SpectralRidge"),
    "ease": Method("labels.ease:Ease"),
}

METHODS = {"classes": CLASSES, "links": LINKS, "labels": LABELS}


def find_method(task: str, name: str) -> Method:
    if name not in METHODS[task]:
        known = ", ".join(["auto", *METHODS[task]])
        raise InputError(f"there is no method {name!r} for {task}. The methods are {known}")
    return METHODS[task][name]


def parse_settings(task: str, name: str, given: Mapping[str, Any]) -> Settings:
    method = find_method(task, name)
    return method.model.settings_class.parse({**method.preset, **given}, name)

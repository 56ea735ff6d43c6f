"""All that a fit leaves behind, which is all that a model file holds."""

from dataclasses import dataclass, field
from typing import Any

from hyperbranch.data.stored import Stored
from hyperbranch.tasks.members import Member


@dataclass(frozen=True, eq=False)
class Fitted(Stored, stored_as="Fitted"):
    problem: Any
    """The user's data, with nothing held out."""
    members: list[Member]
    """The fitted methods. The first that has an embedding supplies `export` and `report`."""
    blend: Any
    """The task's own record of how members' scores become one score and a probability."""
    choice: str
    """What predicts, in plain words, such as "0.7 khime + 0.3 ease"."""
    config: dict[str, Any]
    """The settings that reproduce this fit, with the same method and seed."""
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    """Held-out metrics by method: the one that predicts, first, then its rivals."""
    held_out: str = ""
    """What those were measured on, in plain words, such as "263 hidden edges"."""
    reliability: dict[str, list[float]] = field(default_factory=dict)
    """Bins of held-out probabilities: mean "predicted", share "observed", and "count"."""

"""Methods that need validation rows only to settle a few settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.base import ClassModel


@dataclass(frozen=True, eq=False)
class Settling(ClassModel):
    shares: Array
    """(nodes, classes)."""
    settled: dict[str, Any]
    """The settings that validation chose. With them, the method can train on every row."""

    def tuned_settings(self) -> dict[str, Any]:
        return self.settled

    def probabilities(self, problem: ClassProblem) -> Array:
        return self.shares


def over_all_classes(shares: Array, problem: ClassProblem) -> Array:
    """Columns for the classes of the training rows, placed among those of the problem."""
    placed = np.zeros((len(shares), len(problem.names)), np.float32)
    placed[:, np.unique(problem.classes[problem.train])] = shares
    return placed

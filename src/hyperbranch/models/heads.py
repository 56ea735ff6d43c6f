"""Label methods that answer two questions: which label is missing, and which labels apply."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.base import LabelModel
from hyperbranch.models.columns import Columns, realign

_SMALL_SHARE = 1e-3
"""The log scale is linear below this share. Saved blends rely on it, so it must not change."""


class Heads(NamedTuple):
    """A method's two answers, each as a (nodes, labels) block of finite float32 scores."""

    specific: Array
    """Scores that are highest for the specific label that is missing."""
    applies: Array
    """Scores that are highest for the labels that are likeliest to apply, however general."""


@dataclass(frozen=True, eq=False)
class TwoHeaded(LabelModel):
    """A method that learns only the labels in the closure of some annotation."""

    inductive: ClassVar[bool] = True

    labels: Array
    """The labels that it learned, in ascending order."""

    @abstractmethod
    def heads(self, problem: LabelProblem, nodes: Array) -> Heads:
        """The scores of these nodes, with one column for each of `labels`."""

    @staticmethod
    def log_scale(values: Array) -> Array:
        """A head on a logarithmic scale. By default a head is a share, which may dip below 0."""
        return np.arcsinh(values * np.float32(0.5 / _SMALL_SHARE))

    def scores(self, problem: LabelProblem, nodes: Array) -> Array:
        everything = np.arange(problem.taxonomy.n_labels)
        return realign(self.heads(problem, nodes).specific, self.labels, everything)


def covered_labels(model: LabelModel, problem: LabelProblem) -> Array:
    """The labels that a model can tell apart."""
    return model.labels if isinstance(model, TwoHeaded) else np.arange(problem.taxonomy.n_labels)


def log_heads(model: LabelModel, problem: LabelProblem, nodes: Array, columns: Columns) -> Heads:
    """Any label method's two heads, on a scale where they may be added."""
    if isinstance(model, TwoHeaded):
        heads = (model.log_scale(head) for head in model.heads(problem, nodes))
        return Heads(*(realign(head, model.labels, columns.labels) for head in heads))
    specific = model.scores(problem, nodes).take(columns.labels, axis=1)
    return Heads(specific, columns.raise_parents(specific))

"""`ease` (Steck): each label as a ridge regression on the node's other annotations."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field
from scipy import linalg

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.baselines.labels.frequency import label_shares
from hyperbranch.models.columns import used_labels
from hyperbranch.models.heads import Heads, TwoHeaded
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

_TIE_BREAK = np.float32(1e-4)


class EaseSettings(Settings):
    search: ClassVar = {"ridge": [5.0, 15.0, 50.0, 150.0, 500.0]}

    ridge: float = Field(50.0, ge=0.01)
    max_labels: int = Field(6000, ge=1)
    """Only this many of the commonest labels take part, as the time grows with their cube."""


@dataclass(frozen=True, eq=False)
class Ease(TwoHeaded, stored_as="Ease"):
    """Frequency breaks ties, and answers alone for a node without annotations."""

    settings_class: ClassVar = EaseSettings

    shares: Array
    recorded: Array
    """The labels that take part, rising."""
    weights: Array
    """(recorded, recorded) what each says of each other."""

    @classmethod
    def memory(cls, problem: LabelProblem, settings: EaseSettings) -> int:
        return 16 * len(_commonest(problem, settings.max_labels)) ** 2

    @classmethod
    def fit(cls, problem: LabelProblem, settings: EaseSettings, run: Run) -> Self:
        labels, recorded = used_labels(problem), _commonest(problem, settings.max_labels)
        direct = problem.direct[:, recorded].astype(np.float64)
        gram = (direct.T @ direct).toarray()
        gram[np.diag_indices_from(gram)] += settings.ridge
        weights = linalg.inv(gram, overwrite_a=True, check_finite=False)
        weights /= -np.diag(weights)
        np.fill_diagonal(weights, 0)
        return cls(labels, label_shares(problem, labels), recorded, weights.astype("f", order="C"))

    def heads(self, problem: LabelProblem, nodes: Array) -> Heads:
        said = problem.direct[nodes][:, self.recorded] @ self.weights
        specific, applies = (np.tile(_TIE_BREAK * row, (len(nodes), 1)) for row in self.shares)
        specific[:, np.searchsorted(self.labels, self.recorded)] += said
        applies += np.maximum(said, 0) @ problem.taxonomy.ancestors[self.recorded][:, self.labels]
        return Heads(specific, applies)


def _commonest(problem: LabelProblem, limit: int) -> Array:
    counts = np.bincount(problem.direct.indices)
    return np.sort(np.argsort(-counts, kind="stable")[: min(limit, np.count_nonzero(counts))])

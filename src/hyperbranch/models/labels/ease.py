"""`ease` and `ease-closure`: each label as a ridge regression on the node's other labels.

From Steck, "Embarrassingly Shallow Autoencoders for Sparse Data" (2019). For the matrix X of
annotations, with P = (XᵀX + λI)⁻¹, the weights are B = I − P·diag(1/diag P). `ease` takes the
annotations as recorded, and `ease-closure` their closure. Frequency breaks ties, and answers alone
for a node without annotations.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.columns import used_labels
from hyperbranch.models.heads import Heads, TwoHeaded
from hyperbranch.models.labels.frequency import known_labels, label_shares
from hyperbranch.numerics.cache import cached
from hyperbranch.numerics.ridge import FEW_ROWS, conjugate_gradients, ridge_inverse
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

_LARGEST_INVERSE = 6_000
"""The time of an inverse grows with the cube of its rows."""
_PRECISION = 10_000, 1e-8
"""The most steps of conjugate gradients, and their tolerance."""
_LEAST_RIDGE, _WORST_CONDITION = 10, 20_000
"""Within these, single precision halves the time of the inverse, and moves no score by 1e-4."""
_TIE_BREAK = np.float32(1e-4)


class EaseSettings(Settings):
    search: ClassVar = {"ridge": [5.0, 15.0, 50.0, 150.0, 500.0, 1500.0]}

    ridge: float = Field(50.0, ge=0.01)
    closure: bool = False
    """Whether to regress on the closure of the annotations."""
    max_labels: int | None = Field(None, ge=1)
    """Only this many of the commonest labels take part. By default all do, unless both they and
    the annotated nodes are more than 6,000."""


@dataclass(frozen=True, eq=False)
class Ease(TwoHeaded, stored_as="SparseEase"):
    """The model stores X, which is far smaller than the weights, and solves on first use."""

    settings_class: ClassVar = EaseSettings
    reads_network: ClassVar = False

    shares: Array
    """(2, labels) the frequency of each label: as recorded, and closed."""
    regressed: Array
    """The labels that take part in the regression, in ascending order."""
    annotations: csr_array
    """X: (annotated nodes, regressed)."""
    ridge: float
    closure: bool
    leverages: Array | None = None
    """The diagonal of H, as in `_ridge_fit`. With it, a few nodes need no inverse."""
    single_precision: bool = False

    @classmethod
    def variants(cls, problem: LabelProblem, settings: EaseSettings) -> list[Settings]:
        factors = 1, 1 / 4, 4, 16
        return [settings.model_copy(update={"ridge": settings.ridge * each}) for each in factors]

    @classmethod
    def memory(cls, problem: LabelProblem, settings: EaseSettings) -> int:
        annotated = np.count_nonzero(known_labels(problem))
        return 28 * min(int(annotated), len(_regressed(problem, settings))) ** 2

    @classmethod
    def fit(cls, problem: LabelProblem, settings: EaseSettings, run: Run) -> Self:
        labels, regressed = used_labels(problem), _regressed(problem, settings)
        rows = _matrix(problem, settings.closure)[np.flatnonzero(known_labels(problem))]
        shares, x, ridge = label_shares(problem, labels), rows[:, regressed], settings.ridge
        largest = (x.T @ x.sum(axis=1)).max(initial=0)  # no eigenvalue of XᵀX exceeds this
        is_benign = bool(ridge >= max(_LEAST_RIDGE, largest / _WORST_CONDITION))
        return cls(labels, shares, regressed, x, ridge, settings.closure, None, is_benign)

    def refit(self, problem: LabelProblem, settings: EaseSettings, run: Run) -> Self:
        model = self.fit(problem, settings, run)
        return replace(model, leverages=model._solve()[1])

    def heads(self, problem: LabelProblem, nodes: Array) -> Heads:
        known = _matrix(problem, self.closure)[nodes][:, self.regressed]
        fitted, leverages = self._ridge_fit(known)
        # Take away what each label says of itself, as B's zero diagonal does.
        predicted = (fitted - known.toarray() * leverages) / (1 - leverages)
        specific, applies = (np.tile(_TIE_BREAK * row, (len(predicted), 1)) for row in self.shares)
        columns = np.searchsorted(self.labels, self.regressed)
        if self.closure:
            # A general label is often implied, and seldom the one that gets recorded.
            recorded, closed = self.shares[:, columns]
            specific[:, columns] += predicted * np.sqrt(recorded / closed)
            applies[:, columns] += predicted
        else:
            specific[:, columns] += predicted
            ancestors = problem.taxonomy.ancestors[self.regressed][:, self.labels]
            applies += np.maximum(predicted, 0) @ ancestors
        return Heads(specific, applies)

    def _ridge_fit(self, known: csr_array) -> tuple[Array, Array]:
        """The rows times H = I − λP = Xᵀ(XXᵀ + λI)⁻¹X, and H's diagonal."""
        if self.leverages is not None and known.shape[0] <= FEW_ROWS:
            x, columns = self.annotations.astype(float), known.toarray().T.astype(float)
            solved = conjugate_gradients(lambda v: x.T @ (x @ v), self.ridge, columns, *_PRECISION)
            return solved[1].T.astype(np.float32), self.leverages
        inverse, leverages = cached(self, "solution", self._solve)
        if len(inverse) == len(self.regressed):
            return known.toarray() - self.ridge * (known @ inverse), leverages
        overlaps = self.annotations @ known.toarray().T
        return (self.annotations.T @ (inverse @ overlaps)).T, leverages

    def _solve(self) -> tuple[Array, Array]:
        """The inverse for the labels or for the nodes, whichever are fewer, and H's diagonal."""
        x = self.annotations
        by_labels = x.shape[1] <= x.shape[0]
        gram = x.T @ x if by_labels else x @ x.T
        gram = gram.astype(np.float32 if self.single_precision else float).toarray(order="C")
        with limited_threads(1, "blas"):  # so that the rounding is the same for any `jobs`
            inverse = ridge_inverse(gram, self.ridge).astype(np.float32, copy=False)
        if by_labels:
            return inverse, _below_one(1 - self.ridge * np.diag(inverse))
        columns = csr_array(x.T)
        parts = (columns[start : start + 1024] for start in range(0, x.shape[1], 1024))
        leverages = [part.multiply(part @ inverse).sum(axis=1) for part in parts]
        return inverse, _below_one(np.concatenate(leverages))


def _matrix(problem: LabelProblem, closure: bool) -> csr_array:
    return problem.closure if closure else problem.direct


def _regressed(problem: LabelProblem, settings: EaseSettings) -> Array:
    counts = np.bincount(_matrix(problem, settings.closure).indices)
    many_nodes = np.count_nonzero(known_labels(problem)) > _LARGEST_INVERSE
    limit = settings.max_labels or (_LARGEST_INVERSE if many_nodes else len(counts))
    return np.sort(np.argsort(-counts, kind="stable")[: min(limit, np.count_nonzero(counts))])


def _below_one(leverages: Array) -> Array:
    return np.minimum(leverages, 1 - 1e-6).astype(np.float32)

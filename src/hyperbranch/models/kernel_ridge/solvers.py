"""Solving (K + λI)·α = Y for the training nodes: exactly, or in time and memory linear in them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.sources import Matrix, dense
from hyperbranch.data.stored import Array, Stored
from hyperbranch.data.weighing import KernelWeights
from hyperbranch.models.columns import blocks
from hyperbranch.models.kernel_ridge.weights import regress
from hyperbranch.models.sources import Kernel
from hyperbranch.numerics.cache import cached
from hyperbranch.numerics.ridge import (
    FEW_ROWS,
    conjugate_gradients,
    inverse_from,
    ridge_factor,
    solve_with,
)
from hyperbranch.numerics.spectral import truncated_svd

MAX_EXACT = 6000
"""With more training nodes than this, conjugate gradients replace the exact solution."""

_DUAL_CELLS, _MIN_RANK, _MAX_RANK = 2**22, 64, 256
_TOLERANCE, _MAX_ITERATIONS = 0.03, 50


@dataclass(frozen=True, eq=False)
class Regression:
    """One system to solve, in which K is the weighted sum of the kernels."""

    kernels: Mapping[str, Kernel]
    weights: KernelWeights
    training: Array
    """The training nodes, in ascending order."""
    targets: csr_array
    """(training, outputs)."""

    def places(self, nodes: Array) -> tuple[Array, Array]:
        """Which of the nodes are training nodes, and the place of each of those among them."""
        trained = np.isin(nodes, self.training)
        return trained, np.searchsorted(self.training, nodes[trained])

    def training_rows(self) -> list[tuple[float, Matrix]]:
        """The weight of each kernel, and its rows for the training nodes."""
        weights = self.weights.kernels.items()
        return [(weight, self.kernels[name].rows[self.training]) for name, weight in weights]


class ExactSolver:
    """Holds the factor of K + λI. A training node is predicted as if it had been left out."""

    def __init__(self, regression: Regression) -> None:
        self.regression, training = regression, regression.training
        matrix = np.empty((len(training), len(training)), np.float32)
        for rows in blocks(np.arange(len(training)), len(training)):
            matrix[rows, : rows[-1] + 1] = self._kernel(training[rows], training[: rows[-1] + 1])
        self._factor = ridge_factor(matrix, regression.weights.ridge)

    def predict(self, nodes: Array) -> Array:
        """(nodes, outputs) a weighted sum of the training nodes' targets for each node.

        If C is the inverse, training node j has the share −Cᵢⱼ/Cᵢᵢ in training node i's sum.
        """
        training, (trained, places) = self.regression.training, self.regression.places(nodes)
        shares = np.zeros((len(nodes), len(training)), np.float32)
        shares[trained, places] = 1
        if not trained.all():
            shares[~trained] = self._kernel(nodes[~trained], training)
        if len(nodes) <= FEW_ROWS:
            shares = solve_with(self._factor, shares)
        else:
            inverse = self.inverse()
            shares[trained], shares[~trained] = inverse[places], shares[~trained] @ inverse
        shares[trained] /= -shares[trained, places][:, None]
        shares[trained, places] = 0
        return regress(shares, self.regression.targets)

    def inverse(self) -> Array:
        return cached(self, "inverse", lambda: inverse_from(self._factor.copy()))

    def _kernel(self, first: Array, second: Array) -> Array:
        kernels, weights = self.regression.kernels, self.regression.weights.kernels.items()
        return np.asarray(sum(w * kernels[name].between(first, second) for name, w in weights))


@dataclass(frozen=True, eq=False)
class LowRankSolution(Stored, stored_as="LowRankSolution"):
    """An approximate solution, α ≈ coefficients·components + step·(the rest of the targets).

    Conjugate gradients solve for the targets' leading singular vectors. Rare outputs lie outside
    those, and get one step of steepest descent, which keeps them sparse. Only the first
    `sparse_outputs` get that step. Every kernel must be a plain cosine.
    """

    coefficients: Array
    """(training, rank) float16."""
    components: Array
    """(rank, outputs)."""
    step: float
    sparse_outputs: int

    @classmethod
    def of(cls, regression: Regression, sparse_outputs: int, rng: np.random.Generator) -> Self:
        """Solve the regression, without ever forming K."""
        targets, terms = regression.targets, regression.training_rows()
        ridge = regression.weights.ridge

        def product(vectors: Array) -> Array:
            return np.asarray(sum(rows @ (weight * (rows.T @ vectors)) for weight, rows in terms))

        rank = min(*targets.shape, np.clip(_DUAL_CELLS // targets.shape[0], _MIN_RANK, _MAX_RANK))
        right = truncated_svd(targets, rank, int(rng.integers(2**32)), iterations=2)[2]
        left, mean = targets @ right.T, targets.mean(axis=0).astype(np.float32)
        probes = rng.standard_normal((targets.shape[1], 8), np.float32)
        probes[sparse_outputs:] = 0
        rest = targets @ probes - left @ (right @ probes)
        step = float(np.vdot(rest, rest) / max(np.vdot(rest, product(rest) + ridge * rest), 1e-30))
        centred = left - mean @ right.T
        solved, _ = conjugate_gradients(product, ridge, centred, _MAX_ITERATIONS, _TOLERANCE)
        return cls(solved.astype(np.float16), right, step, sparse_outputs)


class LowRankSolver:
    """Predicts from a LowRankSolution. A training node's own α is left out of its prediction."""

    def __init__(self, regression: Regression, solution: LowRankSolution) -> None:
        self.regression, self.solution = regression, solution
        targets, terms = regression.targets, regression.training_rows()
        self._mean = targets.mean(axis=0).astype(np.float32)
        self._duals = (
            np.hstack([solution.coefficients, targets @ solution.components.T], dtype=np.float32),
            targets[:, : solution.sparse_outputs],
        )
        self._primals = [[rows.T @ dual for dual in self._duals] for _, rows in terms]
        self._diagonal = np.asarray(sum(w * (rows * rows).sum(axis=1) for w, rows in terms))

    def predict(self, nodes: Array) -> Array:
        regression, solution = self.regression, self.solution
        trained, places = regression.places(nodes)
        low, rare = (np.zeros((len(nodes), dual.shape[1]), np.float32) for dual in self._duals)
        weights = regression.weights.kernels.items()
        for (name, weight), primals in zip(weights, self._primals, strict=True):
            rows = regression.kernels[name].rows[nodes]
            low += weight * (rows @ primals[0])
            rare += weight * dense(rows @ primals[1])
        for total, dual in zip((low, rare), self._duals, strict=True):
            total[trained] -= self._diagonal[places, None] * dense(dual[places])
        solved, unsolved = np.split(low, 2, axis=1)
        scores = solved @ solution.components + self._mean
        rare -= unsolved @ solution.components[:, : solution.sparse_outputs]
        scores[:, : solution.sparse_outputs] += solution.step * rare
        return scores

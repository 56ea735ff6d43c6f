"""Solving (K + λI)·α = Y for the training nodes: exactly, or in time and memory linear in them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from hyperbranch.data.sources import Matrix
from hyperbranch.data.stored import Array, Stored
from hyperbranch.data.weighing import KernelWeights
from hyperbranch.models.columns import blocks
from hyperbranch.models.kernel_ridge.kernels import Kernel
from hyperbranch.models.kernel_ridge.weights import regress

MAX_EXACT = 6000
"""With more training nodes than this, conjugate gradients replace the exact solution."""

_DUAL_CELLS, _MIN_RANK, _MAX_RANK = 2**22, 64, 256
_TOLERANCE, _MAX_ITERATIONS = 0.03, 50


@dataclass(frozen=True, eq=False)
class Regression:
    kernels: Mapping[str, Kernel]
    weights: KernelWeights
    training: Array
    """The training nodes, rising."""
    targets: csr_array
    """(training, outputs)."""

    def places(self, nodes: Array) -> tuple[Array, Array]:
        """Which of the nodes are training nodes, and the place of each of those among them."""
        trained = np.isin(nodes, self.training)
        return trained, np.searchsorted(self.training, nodes[trained])


class ExactSolver:
    """Holds the inverse of K + λI. A training node is predicted as if it had been left out."""

    def __init__(self, regression: Regression) -> None:
        self.regression, training = regression, regression.training
        matrix = np.empty((len(training), len(training)), np.float32)
        for rows in blocks(np.arange(len(training)), len(training)):
            matrix[rows, : rows[-1] + 1] = self._kernel(training[rows], training[: rows[-1] + 1])
        matrix[np.diag_indices_from(matrix)] += regression.weights.ridge
        factor, _ = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
        self._inverse = linalg.lapack.spotri(factor, overwrite_c=True)[0].T
        for row in range(len(training)):  # LAPACK fills one triangle
            self._inverse[row, row:] = self._inverse[row:, row]

    def predict(self, nodes: Array) -> Array:
        """(nodes, outputs). With C that inverse, leaving out i gives j the share −Cᵢⱼ/Cᵢᵢ."""
        training, (trained, places) = self.regression.training, self.regression.places(nodes)
        shares = np.empty((len(nodes), len(training)), np.float32)
        shares[trained] = -self._inverse[places] / self._inverse[places, places][:, None]
        shares[trained, places] = 0
        if not trained.all():
            shares[~trained] = self._kernel(nodes[~trained], training) @ self._inverse
        return regress(shares, self.regression.targets)

    def _kernel(self, first: Array, second: Array) -> Array:
        kernels, weights = self.regression.kernels, self.regression.weights.kernels.items()
        return np.asarray(sum(w * kernels[name].between(first, second) for name, w in weights))


@dataclass(frozen=True, eq=False)
class LowRankSolution(Stored, stored_as="LowRankSolution"):
    """α ≈ coefficients·components + step·(what the components miss of the targets).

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
        targets, product = regression.targets, _KernelProduct(regression)
        rank = min(*targets.shape, np.clip(_DUAL_CELLS // targets.shape[0], _MIN_RANK, _MAX_RANK))
        right = randomized_svd(targets, rank, n_iter=2, random_state=rng.integers(2**32))[2]
        left, mean = targets @ right.T, targets.mean(axis=0).astype(np.float32)
        probes = rng.standard_normal((targets.shape[1], 8), np.float32)
        probes[sparse_outputs:] = 0
        rest = targets @ probes - left @ (right @ probes)
        step = float(np.vdot(rest, rest) / max(np.vdot(rest, product(rest)), 1e-30))
        solved = _conjugate_gradients(product, left - mean @ right.T)
        return cls(solved.astype(np.float16), right, step, sparse_outputs)


class LowRankSolver:
    """Predicts from a LowRankSolution. A training node's own α is left out of its prediction."""

    def __init__(self, regression: Regression, solution: LowRankSolution) -> None:
        self.regression, self.solution = regression, solution
        targets, product = regression.targets, _KernelProduct(regression)
        self._mean = targets.mean(axis=0).astype(np.float32)
        self._duals = (
            np.hstack([solution.coefficients, targets @ solution.components.T], dtype=np.float32),
            targets[:, : solution.sparse_outputs],
        )
        self._primals = [[rows.T @ dual for dual in self._duals] for _, rows in product.terms]
        diagonals = (w * (rows * rows).sum(axis=1) for w, rows in product.terms)
        self._diagonal = np.asarray(sum(diagonals))

    def predict(self, nodes: Array) -> Array:
        regression, solution = self.regression, self.solution
        trained, places = regression.places(nodes)
        low, rare = (np.zeros((len(nodes), dual.shape[1]), np.float32) for dual in self._duals)
        weights = regression.weights.kernels.items()
        for (name, weight), primals in zip(weights, self._primals, strict=True):
            rows = regression.kernels[name].rows[nodes]
            low += weight * (rows @ primals[0])
            rare += weight * _dense(rows @ primals[1])
        for total, dual in zip((low, rare), self._duals, strict=True):
            total[trained] -= self._diagonal[places, None] * _dense(dual[places])
        solved, unsolved = np.split(low, 2, axis=1)
        scores = solved @ solution.components + self._mean
        rare -= unsolved @ solution.components[:, : solution.sparse_outputs]
        scores[:, : solution.sparse_outputs] += solution.step * rare
        return scores


@dataclass(frozen=True, eq=False)
class _KernelProduct:
    """Multiplies by K + λI through each source's rows, so that K is never formed."""

    regression: Regression

    @cached_property
    def terms(self) -> list[tuple[float, Matrix]]:
        kernels, weights = self.regression.kernels, self.regression.weights.kernels.items()
        return [(weight, kernels[name].rows[self.regression.training]) for name, weight in weights]

    def __call__(self, vectors: Array) -> Array:
        result = self.regression.weights.ridge * vectors
        for weight, rows in self.terms:
            result += rows @ (weight * (rows.T @ vectors))
        return result


def _conjugate_gradients(product: _KernelProduct, targets: Array) -> Array:
    """Solves for all columns side by side, which SciPy's `cg` cannot."""

    def dots(first: Array, second: Array) -> Array:
        return np.einsum("ij,ij->j", first, second) + np.float32(1e-20)

    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    squares = first_squares = dots(residual, residual)
    for _ in range(_MAX_ITERATIONS):
        if squares.sum() <= _TOLERANCE**2 * first_squares.sum():
            break
        image = product(direction)
        steps = squares / dots(direction, image)
        solution += steps * direction
        residual -= steps * image
        previous, squares = squares, dots(residual, residual)
        direction = residual + squares / previous * direction
    return solution


def _dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()

"""The methods that score every node by how well it goes with a list of nodes.

Each takes a (nodes, lists) matrix of ones and zeros, and returns scores of that shape. A node that
is not in a list counts as a negative example. No matrix of nodes × nodes is formed, so time and
memory grow with the edges. This module does not import PyTorch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import expit

from hyperbranch.data.sources import Matrix, Source
from hyperbranch.data.stored import Array
from hyperbranch.models.diffusion import diffuse
from hyperbranch.models.sources import network_rows

Kernel: TypeAlias = Callable[[Array], Array]
"""Multiplies columns by the nodes' (nodes, nodes) similarities."""

_KERNEL_SHARPNESS, _WALK_SHARPNESS = 1.5, 6.0
"""The powers to which strengths are raised. A walk does best on the strongest edges alone."""
_FURTHER_SOURCE = 0.4
"""What a further source counts for beside the network, until a list shows otherwise."""
_MEMBER_RIDGE, _OTHER_RIDGE, _RIDGE_STEPS = 0.3, 2.0, 8
_INTERCEPT, _NEWTON_STEPS, _STEPS_PER_NEWTON = -3.0, 3, 4
_RESTART, _HOPS = 0.3, 5
_PRIOR = (0.45, 0.4, 0.15)


@dataclass(frozen=True)
class ListMethod:
    name: str
    score: Callable[[Array], Array]
    prior: float
    """Its weight in the blend of a list that is too short to choose by."""


def list_methods(sources: Sequence[Source]) -> list[ListMethod]:
    """The methods for these sources, of which the network is the first. All lists share them."""
    kernels = [cosine_kernel(_rows(source)) for source in sources]
    shares = [1.0] + [_FURTHER_SOURCE] * (len(sources) - 1)

    def summed(columns: Array) -> Array:
        return np.sum([share * k(columns) for share, k in zip(shares, kernels, strict=True)], 0)

    return [
        *(
            ListMethod(
                f"kernel ridge on {source.name}", partial(kernel_ridge, k), _PRIOR[0] * share
            )
            for source, k, share in zip(sources, kernels, shares, strict=True)
        ),
        ListMethod("logistic regression", partial(logistic_regression, summed), _PRIOR[1]),
        ListMethod("random walk", partial(random_walk, walk_step(sources[0].rows)), _PRIOR[2]),
    ]


def cosine_kernel(rows: Matrix) -> Kernel:
    transposed = sparse.csr_array(rows.T) if sparse.issparse(rows) else rows.T
    return lambda columns: rows @ (transposed @ columns)


def kernel_ridge(kernel: Kernel, members: Array) -> Array:
    """K(K + Λ)⁻¹y. A member's ridge in Λ is lower, as other nodes may be members not yet known."""
    ridges = np.where(members > 0, np.float32(_MEMBER_RIDGE), np.float32(_OTHER_RIDGE))
    return _conjugate_gradients(kernel, ridges, members, _RIDGE_STEPS)[1]


def logistic_regression(kernel: Kernel, members: Array) -> Array:
    """Log odds with balanced classes and an L2 penalty, by a few steps of Newton's method.

    This is GenePlexus's model (Liu et al., 2020), with the kernel's rows as the features. The
    intercept is fixed, and left out of the result.
    """
    is_member = members > 0
    weights = np.where(is_member, len(members) / members.sum(axis=0), np.float32(1)) / 2
    duals, logits = np.zeros_like(members), np.zeros_like(members)
    for _ in range(_NEWTON_STEPS):
        chances = expit(logits + _INTERCEPT)
        # Far from the optimum the true curvature is near zero, and a step would overshoot.
        curvature = np.maximum(np.where(is_member, 1, chances) * (1 - chances), 0.02)
        ridges = 1 / (weights * curvature)
        residual = (members - chances) / curvature - ridges * duals
        step, change = _conjugate_gradients(kernel, ridges, residual, _STEPS_PER_NEWTON)
        duals += step
        logits += change
    return logits


def walk_step(strengths: Matrix) -> sparse.csr_array:
    """D^−½·W·D^−½. Unlike the plain transition matrix, it does not lead every walk to the hubs."""
    weights = strengths.astype(np.float64) ** _WALK_SHARPNESS
    scale = sparse.diags_array(np.maximum(weights.sum(axis=1), 1e-12) ** -0.5)
    return sparse.csr_array(scale @ weights @ scale, dtype=np.float32)


def random_walk(step: sparse.csr_array, members: Array) -> Array:
    """A random walk with restart at the members."""
    return diffuse(step, members, _HOPS, _RESTART)


def _rows(source: Source) -> Matrix:
    return network_rows(source.rows, _KERNEL_SHARPNESS) if source.kind == "network" else source.rows


def _conjugate_gradients(
    kernel: Kernel, ridges: Array, targets: Array, steps: int
) -> tuple[Array, Array]:
    """For each column, the x that nearly solves (K + diag(ridges))·x = targets, and K·x."""
    preconditioner = 1 / (1 + ridges)
    solution, product, residual = np.zeros_like(targets), np.zeros_like(targets), targets.copy()
    direction = preconditioner * residual
    error = _dots(residual, direction)
    for _ in range(steps):
        similar = kernel(direction)
        image = similar + ridges * direction
        length = error / _dots(direction, image)
        solution += length * direction
        product += length * similar
        residual -= length * image
        scaled = preconditioner * residual
        error, previous = _dots(residual, scaled), error
        direction = scaled + error / previous * direction
    return solution, product


def _dots(left: Array, right: Array) -> Array:
    """Each column's dot product, kept above zero for a column that is already solved."""
    return np.maximum(np.einsum("ij,ij->j", left, right), 1e-20)

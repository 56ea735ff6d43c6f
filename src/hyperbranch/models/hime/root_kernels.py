"""Roots from branches, r = exp₀(Σₖ softmax(p)ₖ·log₀(bₖ) + e), and the chain rule back."""

import math
from typing import NamedTuple

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.models.hime.kernels import MAX_STEP, MIN_GAP
from hyperbranch.runtime.compiled import kernel

_MAX_TANGENT_NORM = math.acosh(MIN_GAP**-0.5)


class Mixture(NamedTuple):
    starts: Array
    """(nodes + 1,) where each node's active branches start."""
    branches: Array
    """(branches, dim) log₀(b), frozen."""
    logits: Array
    """(branches,) p."""
    shares: Array
    """(branches,) softmax(p)."""
    residuals: Array
    """(nodes, dim) e."""
    tangents: Array
    """(nodes, dim) log₀(r)."""


@kernel(fastmath=True)
def place_roots(mixture: Mixture, nodes: Array, flat: bool, roots: Array, gaps: Array) -> None:
    """Bring these nodes' shares, tangents, roots and gaps up to date with p and e."""
    starts, branches, logits, shares, residuals, tangents = mixture
    real, dim = roots.dtype.type, roots.shape[1]
    for node in nodes:
        own, top, total = range(starts[node], starts[node + 1]), logits[starts[node]], real(0)
        for branch in own:
            top = max(top, logits[branch])
        for branch in own:
            shares[branch] = math.exp(logits[branch] - top)
            total += shares[branch]
        for axis in range(dim):
            tangents[node, axis] = residuals[node, axis]
        for branch in own:
            share = shares[branch] = shares[branch] / total
            for axis in range(dim):
                tangents[node, axis] += share * branches[branch, axis]
        length = _length(tangents, node)
        norm = length if flat else _tanh(min(length, _MAX_TANGENT_NORM))
        gaps[node], scale = 1 - norm * norm, real(norm / length)
        for axis in range(dim):
            roots[node, axis] = scale * tangents[node, axis]


@kernel(fastmath=True)
def step_mixture(
    mixture: Mixture, nodes: Array, sums: Array, flat: bool, mixture_rate: float, root_rate: float
) -> None:
    """One step of SGD on p and e. `sums` has the gradients by the roots, and is overwritten.

    With t = log₀(r), n = ‖t‖ and g the gradient by r, the gradient by t, and so by e, is
    h = g·tanh(n)/n + t·⟨t,g⟩·(sech²n − tanh(n)/n)/n². By pₖ it is shareₖ·⟨h, log₀(bₖ) − (t − e)⟩.
    """
    starts, branches, logits, shares, residuals, tangents = mixture
    real, dim = sums.dtype.type, sums.shape[1]
    for row, node in enumerate(nodes):
        if not flat:
            length = _length(tangents, node)
            norm, along = _tanh(min(length, _MAX_TANGENT_NORM)), _dot(tangents, node, sums, row)
            by_sum = real(norm / length)
            by_tangent = real(along * (1 - norm * norm - norm / length) / length**2)
            for axis in range(dim):
                sums[row, axis] = by_sum * sums[row, axis] + by_tangent * tangents[node, axis]
        mean = _dot(tangents, node, sums, row) - _dot(residuals, node, sums, row)
        for branch in range(starts[node], starts[node + 1]):
            slope = shares[branch] * (_dot(branches, branch, sums, row) - mean)
            logits[branch] -= mixture_rate * slope
        rate = real(min(root_rate, MAX_STEP / _length(sums, row)))
        for axis in range(dim):
            residuals[node, axis] -= rate * sums[row, axis]


@kernel(fastmath=True, inline="always")
def _dot(left: Array, i: int, right: Array, j: int) -> float:
    total = left.dtype.type(0)
    for axis in range(left.shape[1]):
        total += left[i, axis] * right[j, axis]
    return total


@kernel(fastmath=True, inline="always")
def _length(vectors: Array, row: int) -> float:
    return math.sqrt(np.float64(_dot(vectors, row, vectors, row)) + 1e-16)


@kernel(fastmath=True, inline="always")
def _tanh(x: float) -> float:
    """Several times faster than the C library's."""
    growth = math.exp(2 * x)
    return (growth - 1) / (growth + 1)

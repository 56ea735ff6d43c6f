"""HIME's loss, its gradients by hand, and the Riemannian step.

All points are rows of one table. In the ball, with gₓ = 1 − ‖x‖² and q = ‖x − y‖²/(gₓ·g_y),

    d = log(1 + 2q + 2√(q(1 + q)))      ∂d/∂x = 2((x − y)/(gₓ·g_y) + q·x/gₓ)/√(q(1 + q))

Numba cannot call geometry/, so these repeat its distance, and the tests compare the two.
In flat space the inner product takes the place of −d.
"""

import math
from typing import NamedTuple

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel

MIN_GAP = 2e-5
"""Points stop at a norm of 1 − 1e-5, where float32 still resolves the gap."""
MAX_STEP = 1.0
"""A label that fills a batch would otherwise be thrown across the space by its summed gradient."""

_fast = kernel(fastmath=True)
_inlined = kernel(fastmath=True, inline="always")


class Gradients(NamedTuple):
    """The Euclidean gradients of the points that one batch touched."""

    slots: Array
    """(points,) each point's row in `sums`, or −1."""
    touched: Array
    """(rows,) each row's point."""
    sums: Array
    """(rows, dim)."""
    used: Array
    """(1,) the rows in use."""


@_fast
def pair_gradients(
    points: Array,
    gaps: Array,
    anchors: Array,
    n_branches: int,
    targets: Array,
    is_a: float,
    radius: float,
    flat: bool,
    hits: Array,
    gradients: Gradients,
) -> float:
    """The summed loss of a batch. Its gradient replaces what `gradients` held.

    Each row of `targets` is one positive and then its negatives, where −1 is none. A target y is
    paired with x, the nearest of the `n_branches` points that start at y's anchor. With
    S = radius − (1 + is_a·(‖y‖ − ‖x‖))·d(x, y), the loss is −log σ(S), or for a negative
    −log σ(−S).
    """
    slots, touched, sums, count = gradients
    for row in range(count[0]):
        slots[touched[row]] = -1
    count[0] = 0
    loss, odds_at_zero = 0.0, math.exp(radius)
    for row in range(len(anchors)):
        for column in range(targets.shape[1]):
            y = targets[row, column]
            if y < 0:
                continue
            x, cost = _nearest(points, gaps, anchors[row, column], n_branches, y, flat)
            if flat:
                odds = math.exp(-max(min(cost, 30), -30))
                x_by_x, y_by_y, by_other = 0.0, 0.0, 1.0
            else:
                odds, x_by_x, y_by_y, by_other = _is_a_odds(cost, gaps[x], gaps[y], is_a)
            odds *= odds_at_zero
            positive = column == 0
            hits[x] += positive
            probability = (odds if positive else 1.0) / (1 + odds)
            loss -= math.log(probability)
            slope = probability - 1 if positive else 1 - probability
            x_row, y_row = (
                _gradient_row(slots, touched, sums, count, x),
                _gradient_row(slots, touched, sums, count, y),
            )
            _add_gradient(sums, x_row, points, x, slope * x_by_x, y, slope * by_other)
            _add_gradient(sums, y_row, points, y, slope * y_by_y, x, slope * by_other)
    return loss


@_inlined
def _nearest(
    points: Array, gaps: Array, first: int, n_branches: int, y: int, flat: bool
) -> tuple[int, float]:
    """The nearest branch, and its ‖x − y‖²/gₓ, or in flat space its −⟨x,y⟩."""
    best, best_cost = first, 1e30
    for x in range(first, first + n_branches):
        total = points.dtype.type(0)
        if flat:
            for axis in range(points.shape[1]):
                total -= points[x, axis] * points[y, axis]
        else:
            for axis in range(points.shape[1]):
                difference = points[x, axis] - points[y, axis]
                total += difference * difference
            total /= gaps[x]
        best, best_cost = (x, total) if total < best_cost else (best, best_cost)
    return best, best_cost


@_inlined
def _is_a_odds(
    cost: float, x_gap: float, y_gap: float, is_a: float
) -> tuple[float, float, float, float]:
    """eˢ, and a, b and c such that ∂S/∂x = a·x + c·y and ∂S/∂y = b·y + c·x."""
    q = cost / y_gap
    root = math.sqrt(q * (1 + q)) + 1e-12
    odds, weight, x_by_norm, y_by_norm = 1 / (1 + 2 * (q + root)), 1.0, 0.0, 0.0
    if is_a:
        distance = -math.log(odds)
        x_norm, y_norm = math.sqrt(1 - x_gap + 1e-12), math.sqrt(1 - y_gap + 1e-12)
        weight += is_a * (y_norm - x_norm)
        odds = math.exp(-weight * distance)
        x_by_norm, y_by_norm = is_a * distance / x_norm, -is_a * distance / y_norm
    pull = 2 * weight / (root * x_gap * y_gap)
    x_by_x, y_by_y = x_by_norm - pull * (1 + q * y_gap), y_by_norm - pull * (1 + q * x_gap)
    return odds, x_by_x, y_by_y, pull


@_inlined
def _gradient_row(slots: Array, touched: Array, sums: Array, count: Array, point: int) -> int:
    if slots[point] < 0:
        row = count[0]
        slots[point], touched[row], count[0] = row, point, row + 1
        for axis in range(sums.shape[1]):
            sums[row, axis] = 0
    return slots[point]


@_inlined
def _add_gradient(
    sums: Array, row: int, points: Array, x: int, by_x: float, y: int, by_y: float
) -> None:
    """Near the rim the two terms almost cancel, so they meet as a difference of points."""
    outward, difference = points.dtype.type(by_x + by_y), points.dtype.type(by_y)
    for axis in range(points.shape[1]):
        sums[row, axis] += outward * points[x, axis] + difference * (
            points[y, axis] - points[x, axis]
        )


@_fast
def descend(points: Array, gaps: Array, rates: Array, flat: bool, gradients: Gradients) -> None:
    """x ← expₓ(−rate·(gₓ/2)²·gradient) for each touched point: one step of Riemannian SGD."""
    _, touched, sums, count = gradients
    for row in range(count[0]):
        x = touched[row]
        scale = -rates[x] * (1.0 if flat else gaps[x] ** 2 / 4)
        _move(points, gaps, x, sums, row, scale, flat)


@_fast
def move_along(points: Array, gaps: Array, moved: Array, tangents: Array, flat: bool) -> None:
    """x ← expₓ(tangent) for each of the moved points."""
    for row, x in enumerate(moved):
        _move(points, gaps, x, tangents, row, 1.0, flat)


@_inlined
def _move(
    points: Array, gaps: Array, x: int, vectors: Array, row: int, scale: float, flat: bool
) -> None:
    """With ‖w‖ = tanh(length/2), x ⊕ w = x + gₓ(w + ‖w‖²x)/(1 + 2⟨x,w⟩ + ‖x‖²‖w‖²)."""
    real = points.dtype.type
    square, along = real(0), real(0)
    for axis in range(points.shape[1]):
        square += vectors[row, axis] * vectors[row, axis]
        along += vectors[row, axis] * points[x, axis]
    norm, gap = math.sqrt(square) + 1e-30, gaps[x]
    if flat:
        by_x, by_vector = 0.0, math.copysign(min(abs(scale), MAX_STEP / norm), scale)
    else:
        exp_length = math.exp(min(2 * abs(scale) * norm / gap, MAX_STEP))
        w_norm = math.copysign((exp_length - 1) / (exp_length + 1), scale)
        mobius_scale = gap / (1 + 2 * w_norm * along / norm + (1 - gap) * w_norm * w_norm)
        by_x, by_vector = mobius_scale * w_norm * w_norm, mobius_scale * w_norm / norm
    square = real(0)
    for axis in range(points.shape[1]):
        points[x, axis] += real(by_x) * points[x, axis] + real(by_vector) * vectors[row, axis]
        square += points[x, axis] * points[x, axis]
    if not flat and square > 1 - MIN_GAP:
        for axis in range(points.shape[1]):
            points[x, axis] *= math.sqrt((1 - MIN_GAP) / square)
    gaps[x] = max(1 - square, MIN_GAP)


def empty_gradients(points: Array, pairs: int) -> Gradients:
    """Buffers for a batch of this many pairs."""
    rows = min(2 * pairs, len(points))
    return Gradients(
        slots=np.full(len(points), -1, np.int32),
        touched=np.zeros(rows, np.int32),
        sums=np.zeros((rows, points.shape[1]), points.dtype),
        used=np.zeros(1, np.int64),
    )

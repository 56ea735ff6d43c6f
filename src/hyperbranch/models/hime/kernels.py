"""HIME's loss, its gradients by hand, and the Riemannian step.

All points are rows of one table. In the ball, with gₓ = 1 − ‖x‖² and q = ‖x − y‖²/(gₓ·g_y),

    d = log(1 + 2q + 2√(q(1 + q)))      ∂d/∂x = 2((x − y)/(gₓ·g_y) + q·x/gₓ)/√(q(1 + q))

In flat space the inner product takes the place of −d.
"""

import math
from typing import NamedTuple

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel

SMALLEST_GAP = 2e-5
"""Points stop at a norm of 1 − 1e-5, where float32 still resolves the gap."""
LONGEST_STEP = 1.0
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
    choices: int,
    partners: Array,
    is_a: float,
    flat: bool,
    hits: Array,
    gradients: Gradients,
) -> float:
    """The summed loss of a batch. Its gradient replaces what `gradients` held.

    Each row of `partners` is one true partner and then sampled ones, where −1 is none. Each meets
    the nearest of the `choices` points that start at the row's anchor, with the score
    S = −(1 + is_a·(‖partner‖ − ‖nearest‖))·d. The loss is −log σ(S), or −log σ(−S) if sampled.
    """
    slots, touched, sums, count = gradients
    for row in range(count[0]):
        slots[touched[row]] = -1
    count[0] = 0
    loss = 0.0
    for row in range(len(anchors)):
        for column in range(partners.shape[1]):
            y = partners[row, column]
            if y < 0:
                continue
            x, measure = _nearest(points, gaps, anchors[row], choices, y, flat)
            if flat:
                odds, x_by_x, y_by_y, by_other = (
                    math.exp(-max(min(measure, 30), -30)),
                    0.0,
                    0.0,
                    1.0,
                )
            else:
                odds, x_by_x, y_by_y, by_other = _is_a_odds(measure, gaps[x], gaps[y], is_a)
            true = column == 0
            hits[x] += true
            chance = (odds if true else 1.0) / (1 + odds)
            loss -= math.log(chance)
            slope = chance - 1 if true else 1 - chance
            x_row, y_row = (
                _row(slots, touched, sums, count, x),
                _row(slots, touched, sums, count, y),
            )
            _add(sums, x_row, points, x, slope * x_by_x, y, slope * by_other)
            _add(sums, y_row, points, y, slope * y_by_y, x, slope * by_other)
    return loss


@_inlined
def _nearest(
    points: Array, gaps: Array, first: int, choices: int, y: int, flat: bool
) -> tuple[int, float]:
    """The nearest choice, and its ‖x − y‖²/gₓ, or in flat space its −⟨x,y⟩."""
    best, least = first, 1e30
    for x in range(first, first + choices):
        total = points.dtype.type(0)
        if flat:
            for axis in range(points.shape[1]):
                total -= points[x, axis] * points[y, axis]
        else:
            for axis in range(points.shape[1]):
                apart = points[x, axis] - points[y, axis]
                total += apart * apart
            total /= gaps[x]
        best, least = (x, total) if total < least else (best, least)
    return best, least


@_inlined
def _is_a_odds(
    measure: float, x_gap: float, y_gap: float, is_a: float
) -> tuple[float, float, float, float]:
    """eˢ, and a, b and c such that ∂S/∂x = a·x + c·y and ∂S/∂y = b·y + c·x."""
    q = measure / y_gap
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
def _row(slots: Array, touched: Array, sums: Array, count: Array, point: int) -> int:
    if slots[point] < 0:
        row = count[0]
        slots[point], touched[row], count[0] = row, point, row + 1
        for axis in range(sums.shape[1]):
            sums[row, axis] = 0
    return slots[point]


@_inlined
def _add(sums: Array, row: int, points: Array, x: int, by_x: float, y: int, by_y: float) -> None:
    """Near the rim the two terms almost cancel, so they meet as a difference of points."""
    outward, apart = points.dtype.type(by_x + by_y), points.dtype.type(by_y)
    for axis in range(points.shape[1]):
        sums[row, axis] += outward * points[x, axis] + apart * (points[y, axis] - points[x, axis])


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
        by_x, by_vector = 0.0, math.copysign(min(abs(scale), LONGEST_STEP / norm), scale)
    else:
        growth = math.exp(min(2 * abs(scale) * norm / gap, LONGEST_STEP))
        reach = math.copysign((growth - 1) / (growth + 1), scale)
        shrink = gap / (1 + 2 * reach * along / norm + (1 - gap) * reach * reach)
        by_x, by_vector = shrink * reach * reach, shrink * reach / norm
    square = real(0)
    for axis in range(points.shape[1]):
        points[x, axis] += real(by_x) * points[x, axis] + real(by_vector) * vectors[row, axis]
        square += points[x, axis] * points[x, axis]
    if not flat and square > 1 - SMALLEST_GAP:
        for axis in range(points.shape[1]):
            points[x, axis] *= math.sqrt((1 - SMALLEST_GAP) / square)
    gaps[x] = max(1 - square, SMALLEST_GAP)


def empty_gradients(points: Array, pairs: int) -> Gradients:
    """Room for a batch of so many pairs."""
    rows = min(2 * pairs, len(points))
    return Gradients(
        slots=np.full(len(points), -1, np.int32),
        touched=np.zeros(rows, np.int32),
        sums=np.zeros((rows, points.shape[1]), points.dtype),
        used=np.zeros(1, np.int64),
    )

"""One step of Riemannian SGD for each pair, in the ball or on the hyperboloid.

A point is a row whose column 0 is derived: 1 − ‖x‖² in the ball, and the time on the hyperboloid.
With z = cosh d, the softmax's e⁻ᵈ is 1/(z + √(z² − 1)), so a pair needs no exponential.
Numba cannot call geometry/, so the kernel repeats its distance, and the tests compare the two.
"""

import math

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel

MAX_TIME = 3e6
"""The greatest time coordinate, 15.6 from the origin. Past it, float64 cannot tell z from 1."""
MIN_GAP = 2 / MAX_TIME
_NEGLIGIBLE = 2e-3
"""A negative whose softmax weight is below this share of the positive's is not moved."""

_inlined = kernel(fastmath=True, inline="always")


@kernel(fastmath=True)
def descend(
    points: Array, on_ball: bool, pairs: Array, starts: Array, related: Array,
    pool: Array, negatives: int, rate: float, seed: int,
) -> float:  # fmt: skip
    """The summed loss. Negatives come from `pool`, but never from a row of `related`."""
    targets, coshes = np.empty(negatives + 1, np.int64), np.empty(negatives + 1)
    weights, x_step = np.empty(negatives + 1), np.empty(points.shape[1])
    state, loss = np.uint64(seed), 0.0
    for at in range(len(pairs)):
        x, targets[0] = pairs[at, 0], pairs[at, 1]
        for k in range(1, negatives + 1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            targets[k] = pool[((state >> np.uint64(32)) * np.uint64(len(pool))) >> np.uint64(32)]
        for k in range(negatives + 1):
            coshes[k] = _cosh_distance(points, on_ball, x, targets[k])
        for k in range(negatives + 1):
            weights[k] = 1 / (coshes[k] + math.sqrt(coshes[k] ** 2 - 1))
        count, total = 1, weights[0]
        for k in range(1, negatives + 1):
            y = targets[k]
            if (
                weights[k] > _NEGLIGIBLE * weights[0]
                and y != x
                and not _contains(related, starts[x], starts[x + 1], y)
            ):
                targets[count], coshes[count], weights[count] = y, coshes[k], weights[k]
                count, total = count + 1, total + weights[k]
        if count == 1:
            continue
        loss += math.log(total / weights[0])
        for axis in range(len(x_step)):
            x_step[axis] = 0
        for k in range(count):
            step = rate * ((k == 0) - weights[k] / total)
            if on_ball:
                _approach_in_ball(points, x, targets[k], coshes[k], step, x_step)
            else:
                _approach_on_hyperboloid(points, x, targets[k], coshes[k], step, x_step)
        _apply_step(points, on_ball, x, x_step)
    return loss


@_inlined
def _contains(ascending: Array, start: int, stop: int, value: int) -> bool:
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (middle, stop) if ascending[middle] <= value else (start, middle)
    return ascending[start] == value


@_inlined
def _cosh_distance(points: Array, on_ball: bool, x: int, y: int) -> float:
    total = 0.0
    if on_ball:
        for axis in range(1, points.shape[1]):
            total += (points[x, axis] - points[y, axis]) ** 2
        return 1 + max(2 * total / (points[x, 0] * points[y, 0]), 1e-12)
    for axis in range(1, points.shape[1]):
        total += points[x, axis] * points[y, axis]
    return max(points[x, 0] * points[y, 0] - total, 1 + 1e-12)


@_inlined
def _approach_in_ball(points: Array, x: int, y: int, z: float, step: float, x_step: Array) -> None:
    """Move y towards x in a straight line, and add the step of x towards y to `x_step`."""
    x_gap, y_gap = points[x, 0], points[y, 0]
    scale = step / math.sqrt(z * z - 1)
    x_toward, y_toward = scale * x_gap / y_gap, scale * y_gap / x_gap
    x_inward, y_inward = scale * x_gap * (z - 1) / 2, scale * y_gap * (z - 1) / 2
    for axis in range(1, points.shape[1]):
        difference = points[y, axis] - points[x, axis]
        x_step[axis] += x_toward * difference - x_inward * points[x, axis]
        points[y, axis] -= y_toward * difference + y_inward * points[y, axis]
    _project(points, True, y)


@_inlined
def _approach_on_hyperboloid(
    points: Array, x: int, y: int, z: float, step: float, x_step: Array
) -> None:
    """Move y towards x along their geodesic, and add the step of x towards y to `x_step`."""
    inverse = 1 / math.sqrt(z * z - 1)
    cosh, sinhc = _cosh_and_sinhc(step * step)
    along = step * inverse
    for axis in range(1, points.shape[1]):
        own, other = points[y, axis], points[x, axis]
        x_step[axis] += along * (own - z * other)
        points[y, axis] = cosh * own + sinhc * along * (other - z * own)
    _project(points, False, y)


@_inlined
def _apply_step(points: Array, on_ball: bool, x: int, x_step: Array) -> None:
    cosh = sinhc = 1.0
    if not on_ball:
        # Split along x and across it, since −v₀² + ‖v‖² cancels far from the origin.
        radial, square, across = 0.0, 1e-300, 0.0
        for axis in range(1, len(x_step)):
            radial += x_step[axis] * points[x, axis]
            square += points[x, axis] ** 2
        for axis in range(1, len(x_step)):
            across += (x_step[axis] - radial / square * points[x, axis]) ** 2
        cosh, sinhc = _cosh_and_sinhc(across + radial * radial / (square * (1 + square)))
    for axis in range(1, len(x_step)):
        points[x, axis] = cosh * points[x, axis] + sinhc * x_step[axis]
    _project(points, on_ball, x)


@_inlined
def _cosh_and_sinhc(square: float) -> tuple[float, float]:
    """cosh t and sinh(t)/t from t², by series that are good to 1e-6 for a step of 1."""
    cosh = 1 + square / 2 * (1 + square / 12 * (1 + square / 30 * (1 + square / 56)))
    return cosh, 1 + square / 6 * (1 + square / 20 * (1 + square / 42 * (1 + square / 72)))


@_inlined
def _project(points: Array, on_ball: bool, x: int) -> None:
    """Bring a point back within the largest radius, and derive its column 0."""
    square, limit = 0.0, 1 - MIN_GAP if on_ball else MAX_TIME**2
    for axis in range(1, points.shape[1]):
        square += points[x, axis] ** 2
    if square > limit:
        for axis in range(1, points.shape[1]):
            points[x, axis] *= math.sqrt(limit / square)
        square = limit
    points[x, 0] = 1 - square if on_ball else math.sqrt(1 + square)

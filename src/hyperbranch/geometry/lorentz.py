"""The hyperboloid: the points with ⟨x, x⟩ = −1/c, time coordinate first."""

import torch
from torch import Tensor

from hyperbranch.geometry.space import Hyperbolic
from hyperbranch.geometry.vectors import TINY, dot, norm, root


def minkowski(x: Tensor, y: Tensor) -> Tensor:
    return dot(x[..., 1:], y[..., 1:]) - x[..., :1] * y[..., :1]


def lift(space: Tensor, c: Tensor) -> Tensor:
    """The point with these space coordinates. Deriving the time keeps it on the hyperboloid."""
    return torch.cat([(1 / c + dot(space, space)).sqrt(), space], -1)


def lorentz_exp0(v: Tensor, c: Tensor) -> Tensor:
    length = (c.sqrt() * norm(v)).clamp_min(TINY)
    return lift(v * (length.sinh() / length), c)


def lorentz_log0(x: Tensor, c: Tensor) -> Tensor:
    length = (c.sqrt() * norm(x[..., 1:])).clamp_min(TINY)
    return x[..., 1:] * (length.asinh() / length)


def lorentz_exp(x: Tensor, v: Tensor, c: Tensor) -> Tensor:
    length = root(c * minkowski(v, v))
    return lift(length.cosh() * x[..., 1:] + length.sinh() / length * v[..., 1:], c)


def lorentz_log(x: Tensor, y: Tensor, c: Tensor) -> Tensor:
    """Written around y − x, which is exact for near points where y + c⟨x, y⟩x cancels."""
    square = c * minkowski(x - y, x - y)
    angle = 2 * (root(square) / 2).asinh()
    return angle / angle.sinh() * (y - x - square / 2 * x)


def lorentz_distance(x: Tensor, y: Tensor, c: Tensor) -> Tensor:
    """Geodesic distance: by the chord at like radii, and by the inner product at unlike ones.

    Each form cancels where the other does not.
    """
    times = x[..., :1], y[..., :1]
    near = (times[0] - times[1]).square() < times[0] * times[1]
    square = torch.where(near, c * minkowski(x - y, x - y), -2 * c * minkowski(x, y) - 2)
    chord = torch.where(square > 0, root(square), 0)
    return (2 / c.sqrt() * (chord / 2).asinh()).squeeze(-1)


class Lorentz(Hyperbolic):
    """The hyperboloid of curvature −c. `exp0(v)` lies ‖v‖ from the origin.

    A point has n + 1 coordinates, as have the tangent vectors of `exp`, `log` and `transport`.
    Those of `exp0` and `log0` have n.
    """

    def exp0(self, v: Tensor) -> Tensor:
        return lorentz_exp0(v, self._c(v))

    def log0(self, x: Tensor) -> Tensor:
        return lorentz_log0(x, self._c(x))

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        return lorentz_exp(x, v, self._c(x))

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        return lorentz_log(x, y, self._c(x))

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        c = self._c(x)
        return v + c * minkowski(y, v) / (1 - c * minkowski(x, y)) * (x + y)

    def distance(self, x: Tensor, y: Tensor) -> Tensor:
        return lorentz_distance(x, y, self._c(x))

"""The Poincaré ball: the points with c‖x‖² < 1."""

import torch
from torch import Tensor

from hyperbranch.geometry.space import Hyperbolic
from hyperbranch.geometry.vectors import TINY, dot, norm


def room(x: Tensor, c: Tensor) -> Tensor:
    """1 − c‖x‖², which is 2/λₓ. Only a point that rounding put on the rim is clamped."""
    return (1 - c * dot(x, x)).clamp_min(torch.finfo(x.dtype).eps)


def mobius_add(x: Tensor, y: Tensor, c: Tensor) -> Tensor:
    """x ⊕ y, arranged around x + y so that nothing cancels when y is close to −x."""
    total = x + y
    gap = c * dot(total, total)
    return (room(x, c) * total + gap * x) / (room(x, c) * room(y, c) + gap)


def gyration(a: Tensor, b: Tensor, v: Tensor, c: Tensor) -> Tensor:
    """gyr[a, b]v, expanded so that it is linear in v and holds for v outside the ball."""
    av, bv = c * dot(a, v), c * dot(b, v)
    along_a = bv * (1 + 2 * c * dot(a, b)) - av * c * dot(b, b)
    along_b = -av - bv * c * dot(a, a)
    scale = room(a, c) * room(b, c) + c * dot(a + b, a + b)
    return v + 2 * (along_a * a + along_b * b) / scale


def poincare_exp0(v: Tensor, c: Tensor) -> Tensor:
    length = (c.sqrt() * norm(v)).clamp_min(TINY)
    return v * (length.tanh().clamp_max(1 - 4 * torch.finfo(v.dtype).eps) / length)


def poincare_log0(x: Tensor, c: Tensor) -> Tensor:
    length = (c.sqrt() * norm(x)).clamp_min(TINY)
    return x * (length.clamp_max(1 - torch.finfo(x.dtype).eps).atanh() / length)


def poincare_distance(x: Tensor, y: Tensor, c: Tensor) -> Tensor:
    """Geodesic distance. The asinh form keeps its precision where acosh(1 + ε) loses it."""
    chord = norm(x - y) * (c / (room(x, c) * room(y, c))).sqrt()
    return (2 / c.sqrt() * chord.asinh()).squeeze(-1)


class Poincare(Hyperbolic):
    """The Poincaré ball of curvature −c. `exp0(v)` lies 2‖v‖ from the origin."""

    def exp0(self, v: Tensor) -> Tensor:
        return poincare_exp0(v, self._c(v))

    def log0(self, x: Tensor) -> Tensor:
        return poincare_log0(x, self._c(x))

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        c = self._c(x)
        return mobius_add(x, poincare_exp0(v / room(x, c), c), c)

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        c = self._c(x)
        return room(x, c) * poincare_log0(mobius_add(-x, y, c), c)

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        c = self._c(x)
        return gyration(y, -x, v, c) * (room(y, c) / room(x, c))

    def distance(self, x: Tensor, y: Tensor) -> Tensor:
        return poincare_distance(x, y, self._c(x))

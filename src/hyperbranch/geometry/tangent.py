"""Hyperbolic operations from tangent vectors at the origin to tangent vectors at the origin.

A layer that never leaves the tangent space needs no clamping at the rim, and is the same for the
ball and the hyperboloid but for one number. `scale` turns a vector's norm into the distance of its
point from the origin at c = 1: it is 2√c on the ball and √c on the hyperboloid.
"""

import torch
from torch import Tensor

from hyperbranch.geometry.lorentz import lorentz_exp0, lorentz_log0, minkowski
from hyperbranch.geometry.vectors import norm, root

FAR = 15.0
"""Beyond this radius, tanh is 1 to within 2e-13, and squares of sinh still fit in float32."""

_NEAR = 1e-6


def translate(u: Tensor, b: Tensor, scale: Tensor) -> Tensor:
    """log₀(expₕ(PT₀→ₕ(b))) with h = exp₀(u), for rows u and one bias b.

    The result lies in the plane of u and b, so all the work is on one number a row. A row past
    `FAR` moves as it would at `FAR`, since the shift no longer depends on its length.
    """
    length = (scale * norm(u).squeeze(-1)).clamp_min(_NEAR)
    r = length.clamp_max(FAR)
    s = (scale * norm(b)).clamp(_NEAR, FAR)
    along = (u @ (scale * scale * b)) / length
    sinhc = s.sinh() / s
    radial = s.cosh() * r.sinh() + sinhc * r.cosh() * along
    reach = root(radial.square() + sinhc.square() * (s.square() - along.square()).clamp_min(0))
    shrink = reach.asinh() / reach
    of_b = shrink * sinhc
    of_u = (shrink * radial - of_b * along - r) / length + 1
    return torch.addr(of_u[:, None] * u, of_b, b)


def to_ball(v: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
    """Points x of the unit ball, and 1/√(1 − ‖x‖²), taken from v so that it holds at the rim.

    Two points lie 2·asinh(‖x − y‖ times both factors) apart, at c = 1.
    """
    length = norm(v).clamp_min(_NEAR)
    half = (scale / 2 * length).clamp_max(FAR)
    return v * (half.tanh() / length), half.cosh().squeeze(-1)


def to_hyperboloid(v: Tensor, scale: Tensor) -> Tensor:
    """Points of the unit hyperboloid, in float64 so that a sum of them keeps its Lorentz norm."""
    v = (scale * v).double()
    return lorentz_exp0(v * (FAR / norm(v).clamp_min(FAR)), v.new_ones(()))


def centroid(total: Tensor, scale: Tensor) -> Tensor:
    """The tangent vector of a weighted sum of `to_hyperboloid` points, rescaled onto it."""
    point = total / (-minkowski(total, total)).clamp_min(_NEAR).sqrt()
    return lorentz_log0(point, total.new_ones(())).to(scale.dtype) / scale

"""Hyperbolic distance. The spaces and the layers compute it here.

Code that cannot call PyTorch, such as a Numba kernel, or that needs a whole block of pairs from one
matrix product, repeats the formula. Each such copy is tested against this module.
"""

import torch
from torch import Tensor

from hyperbranch.geometry.space import norm

MAX_RADIUS = 15.0
"""Beyond this, tanh is 1 to within 2e-13. Up to it, the square of sinh still fits in float32."""

MIN_NORM = 1e-6
"""The floor of a tangent vector's norm in the layers, which work in float32."""


def distance_from_sinh(sinh_half: Tensor, sqrt_c: Tensor | float) -> Tensor:
    """d, from sinh(√c·d/2). Unlike the usual acosh form, this is precise for nearby points."""
    return sinh_half.asinh() * (2 / sqrt_c)


def cosh_to_squared_distance_(cosh: Tensor, c: float) -> Tensor:
    """d², from cosh(√c·d), in place. One matrix product gives that for a whole block of pairs."""
    return cosh.clamp_min_(1).acosh_().square_().div_(c)


def tangent_distance(u: Tensor, v: Tensor, c: float) -> Tensor:
    """d(exp₀(u), exp₀(v)) on the Poincaré ball, or ‖u − v‖ for c = 0.

    This is the distance between two rows of an `Embedding`. It uses the law of cosines,

        sinh²(√c·d/2) = sinh²((a − b)/2) + sinh a·sinh b·sin²(θ/2),

    where a = 2√c‖u‖, b = 2√c‖v‖ and θ is the angle between u and v. Nothing in it cancels, so it
    stays precise at radii where the points themselves would round to the boundary.
    """
    if not c:
        return norm(u - v).squeeze(-1)
    sqrt_c, tiny = c**0.5, torch.finfo(u.dtype).tiny
    a, b = 2 * sqrt_c * norm(u), 2 * sqrt_c * norm(v)
    sin_half = norm(u / norm(u).clamp_min(tiny) - v / norm(v).clamp_min(tiny)) / 2
    sinh_half = torch.hypot(((a - b) / 2).sinh(), (a.sinh() * b.sinh()).sqrt() * sin_half)
    return distance_from_sinh(sinh_half, sqrt_c).squeeze(-1)


def to_unit_ball(v: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
    """The points x of the unit ball that lie scale·‖v‖ from its origin, and √(λₓ/2) for each.

    For two of them, sinh(d/2) is ‖x − y‖ times both factors. The factors are computed from v, as
    1 − ‖x‖² rounds to 0 near the boundary.
    """
    length = norm(v).clamp_min(MIN_NORM)
    half_radius = (scale / 2 * length).clamp_max(MAX_RADIUS)
    return v * (half_radius.tanh() / length), half_radius.cosh().squeeze(-1)

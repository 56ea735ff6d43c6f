"""What every space provides, flat space, and the formulas that all spaces share.

Code that cannot call PyTorch, such as a Numba kernel, repeats the formula of the distance. So does
code that gets a whole block of distances from one matrix product. Tests check each such copy.
"""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from hyperbranch.errors import InputError

TINY = 1e-12
"""The floor of a length. There f(t)/t has reached its limit, and 1/t² still fits in float32."""


def dot(x: Tensor, y: Tensor) -> Tensor:
    return (x * y).sum(-1, keepdim=True)


def norm(x: Tensor) -> Tensor:
    return torch.linalg.vector_norm(x, dim=-1, keepdim=True)


def safe_sqrt(square: Tensor) -> Tensor:
    """The square root, kept above zero so that it can divide and has a finite gradient."""
    return square.clamp_min(TINY**2).sqrt()


def distance_from_sinh(sinh_half: Tensor, sqrt_c: Tensor | float) -> Tensor:
    """The distance d, from sinh(√c·d/2). Unlike acosh, this is precise for nearby points."""
    return sinh_half.asinh() * (2 / sqrt_c)


class Space(ABC):
    """A space, with the maps between its points and its tangent vectors.

    In every method, `x` and `y` are points of the space and `v` is a tangent vector. The last axis
    of each tensor holds the coordinates, and the other axes broadcast.
    """

    @abstractmethod
    def exp0(self, v: Tensor) -> Tensor:
        """The exponential map at the origin: the point that the tangent vector v reaches."""

    @abstractmethod
    def log0(self, x: Tensor) -> Tensor:
        """The logarithmic map at the origin: the tangent vector that reaches the point x."""

    @abstractmethod
    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        """The exponential map: the point that the tangent vector v reaches from x."""

    @abstractmethod
    def log(self, x: Tensor, y: Tensor) -> Tensor:
        """The logarithmic map: the tangent vector at x that reaches y."""

    @abstractmethod
    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        """Parallel transport: the tangent vector v, carried from x to y along their geodesic."""

    @abstractmethod
    def distance(self, x: Tensor, y: Tensor) -> Tensor:
        """The length of the geodesic from x to y. The result lacks the last axis."""


class Euclidean(Space):
    """Flat space, where a point is its own tangent vector."""

    def exp0(self, v: Tensor) -> Tensor:
        return v

    def log0(self, x: Tensor) -> Tensor:
        return x

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        return x + v

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        return y - x

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return v

    def distance(self, x: Tensor, y: Tensor) -> Tensor:
        return norm(x - y).squeeze(-1)

    def __repr__(self) -> str:
        return "Euclidean()"


class Hyperbolic(Space):
    """What the Poincaré ball and the hyperboloid share: their curvature, −c."""

    def __init__(self, c: float | Tensor = 1.0) -> None:
        check_curvature(c.item() if isinstance(c, Tensor) else c)
        self.c = c

    def _c(self, like: Tensor) -> Tensor:
        return torch.as_tensor(self.c, dtype=like.dtype, device=like.device)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(c={self.c})"


def check_curvature(c: float) -> None:
    if not 0 < c < math.inf:
        raise InputError(f"c must be positive and finite, not {c}: the space's curvature is −c")

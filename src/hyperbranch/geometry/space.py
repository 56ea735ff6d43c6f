"""What every space provides."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from hyperbranch.errors import InputError


class Space(ABC):
    """Maps between points and tangent vectors. Leading axes broadcast."""

    @abstractmethod
    def exp0(self, v: Tensor) -> Tensor:
        """The point that a tangent vector of n coordinates reaches from the origin."""

    @abstractmethod
    def log0(self, x: Tensor) -> Tensor:
        """The inverse of `exp0`."""

    @abstractmethod
    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        """The point that the tangent vector v reaches from x."""

    @abstractmethod
    def log(self, x: Tensor, y: Tensor) -> Tensor:
        """The tangent vector at x that reaches y."""

    @abstractmethod
    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        """The tangent vector v, carried from x to y along their geodesic."""

    @abstractmethod
    def distance(self, x: Tensor, y: Tensor) -> Tensor:
        """The length of the geodesic, without the axis of the coordinates."""


class Hyperbolic(Space):
    """A space of curvature −c. Gradients reach a c that is a tensor."""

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

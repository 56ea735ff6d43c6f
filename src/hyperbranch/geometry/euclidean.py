"""Flat space."""

from torch import Tensor

from hyperbranch.geometry.space import Space
from hyperbranch.geometry.vectors import norm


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

"""A layer's space, with its trainable c."""

import math
from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn

from hyperbranch.geometry import tangent
from hyperbranch.geometry.space import check_curvature
from hyperbranch.nn.backend import backend

SpaceName: TypeAlias = Literal["poincare", "lorentz", "euclidean"]


class FlatSpace(nn.Module):
    """Euclidean space. Like `CurvedSpace`, it takes and returns tangent vectors."""

    def c(self) -> float:
        return 0.0

    def on_ball(self, v: Tensor) -> Tensor:
        return v

    def translate(self, u: Tensor, b: Tensor) -> Tensor:
        return u + b

    def lift(self, v: Tensor) -> Tensor:
        return v

    def centroid(self, total: Tensor) -> Tensor:
        return total

    def squared_distances(self, v: Tensor, pairs: Tensor) -> Tensor:
        return backend(v).squared_gaps(pairs, v)


class CurvedSpace(nn.Module):
    """Hyperbolic space, in which a tangent vector v has length `stretch`·‖v‖.

    What trains is the logarithm of √c's change, so c stays positive and decays to where it began.
    """

    def __init__(self, stretch: float, c: float, trainable: bool) -> None:
        super().__init__()
        check_curvature(c)
        self.stretch, self.first_scale = stretch, stretch * math.sqrt(c)
        self.change = nn.Parameter(torch.zeros(()), requires_grad=trainable)

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.change)

    def scale(self) -> Tensor:
        return self.first_scale * self.change.exp()

    def c(self) -> float:
        return (self.first_scale * math.exp(self.change.item()) / self.stretch) ** 2

    def on_ball(self, v: Tensor) -> Tensor:
        """The ball's tangent vectors for the same points."""
        return v * (self.stretch / 2)

    def translate(self, u: Tensor, b: Tensor) -> Tensor:
        return tangent.translate(u, b, self.scale())

    def lift(self, v: Tensor) -> Tensor:
        """Points whose weighted sum `centroid` takes."""
        return tangent.to_hyperboloid(v, self.scale())

    def centroid(self, total: Tensor) -> Tensor:
        return tangent.centroid(total, self.scale())

    def squared_distances(self, v: Tensor, pairs: Tensor) -> Tensor:
        """d² between the points of (2, pairs) rows of v."""
        scale, sums = self.scale(), backend(v)
        points, factors = tangent.to_ball(v, scale)
        gaps = sums.squared_gaps(pairs, points).clamp_min(1e-12).sqrt()
        chords = gaps * sums.take(factors, pairs[0]) * sums.take(factors, pairs[1])
        return (chords.asinh() * (2 * self.stretch / scale)).square()


def make_space(name: SpaceName, c: float, trainable: bool) -> FlatSpace | CurvedSpace:
    stretch = {"poincare": 2.0, "lorentz": 1.0, "euclidean": None}[name]
    return CurvedSpace(stretch, c, trainable) if stretch else FlatSpace()

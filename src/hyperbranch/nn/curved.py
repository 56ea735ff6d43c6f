"""A layer's space, flat or with a trainable c. Its methods work on vectors at the origin."""

import math

import torch
from torch import Tensor, nn

from hyperbranch.geometry import tangent
from hyperbranch.geometry.space import check_curvature, distance_from_sinh
from hyperbranch.nn.fused import backend
from hyperbranch.numerics.layers import SpaceName


class FlatSpace(nn.Module):
    """Euclidean space, with the methods of `CurvedSpace`."""

    def c(self) -> float:
        return 0.0

    def as_ball_tangents(self, v: Tensor) -> Tensor:
        return v

    def add_bias(self, u: Tensor, b: Tensor) -> Tensor:
        return u + b

    def to_points(self, v: Tensor) -> Tensor:
        return v

    def centroid(self, total: Tensor) -> Tensor:
        return total

    def squared_distances(self, v: Tensor, pairs: Tensor) -> Tensor:
        return backend(v).squared_distances(pairs, v)

    def for_chords(self, v: Tensor) -> tuple[Tensor, Tensor]:
        return v, v.new_ones(len(v))


class CurvedSpace(nn.Module):
    """Hyperbolic space, in which exp₀(v) lies λ₀·‖v‖ from the origin.

    `lambda_0` is 2 for the Poincaré ball and 1 for the hyperboloid. The parameter `change` is
    log(√c/√c₀), so c stays positive, and weight decay draws it back to its initial value c₀.
    """

    def __init__(self, lambda_0: float, c: float, trainable: bool) -> None:
        super().__init__()
        check_curvature(c)
        self.lambda_0, self.initial_scale = lambda_0, lambda_0 * math.sqrt(c)
        self.change = nn.Parameter(torch.zeros(()), requires_grad=trainable)

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.change)

    def scale(self) -> Tensor:
        """λ₀·√c, in float32 at least."""
        return self.initial_scale * at_least_float32(self.change).exp()

    def c(self) -> float:
        return (self.initial_scale * math.exp(self.change.item()) / self.lambda_0) ** 2

    def as_ball_tangents(self, v: Tensor) -> Tensor:
        """The Poincaré ball's tangent vectors for the same points."""
        return v * (self.lambda_0 / 2)

    def add_bias(self, u: Tensor, b: Tensor) -> Tensor:
        return tangent.mobius_add_bias(u, b, self.scale())

    def to_points(self, v: Tensor) -> Tensor:
        """The points whose weighted sum `centroid` takes."""
        return tangent.to_hyperboloid(v, self.scale())

    def centroid(self, total: Tensor) -> Tensor:
        return tangent.lorentz_centroid(total, self.scale())

    def squared_distances(self, v: Tensor, pairs: Tensor) -> Tensor:
        """The squared distance of each pair of points. `pairs` is (2, pairs) row numbers of v."""
        scale, ops = self.scale(), backend(v)
        points, factors = tangent.to_unit_ball(v, scale)
        euclidean = ops.squared_distances(pairs, points).clamp_min(1e-12).sqrt()
        sinh_half = euclidean * ops.take(factors, pairs[0]) * ops.take(factors, pairs[1])
        return distance_from_sinh(sinh_half, scale / self.lambda_0).square()

    def for_chords(self, v: Tensor) -> tuple[Tensor, Tensor]:
        """Points x and factors f, such that ‖xᵢ − xⱼ‖·fᵢ·fⱼ is the chord (2/√c)·sinh(√c·d/2).

        The chord is the straight line between two points of the hyperboloid. As c → 0, it is d.
        """
        points, factors = tangent.to_unit_ball(v, self.scale())
        return points * (2 * self.lambda_0 / self.scale()), factors


def make_space(name: SpaceName, c: float, trainable: bool) -> FlatSpace | CurvedSpace:
    lambda_0 = {"poincare": 2.0, "lorentz": 1.0, "euclidean": None}[name]
    return CurvedSpace(lambda_0, c, trainable) if lambda_0 else FlatSpace()


def at_least_float32(x: Tensor) -> Tensor:
    """Hyperbolic functions overflow in half precision."""
    return x.to(torch.promote_types(x.dtype, torch.float32))

"""Products and norms along the last axis, with gradients that stay finite at zero."""

import torch
from torch import Tensor

TINY = 1e-12
"""The floor of a length. There f(t)/t has reached its limit, and 1/t² still fits in float32."""


def dot(x: Tensor, y: Tensor) -> Tensor:
    return (x * y).sum(-1, keepdim=True)


def norm(x: Tensor) -> Tensor:
    return torch.linalg.vector_norm(x, dim=-1, keepdim=True)


def root(square: Tensor) -> Tensor:
    """The square root, kept above zero so that it can divide."""
    return square.clamp_min(TINY**2).sqrt()

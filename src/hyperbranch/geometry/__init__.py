"""The three spaces, on PyTorch tensors whose last axis holds the coordinates."""

from hyperbranch.geometry.lorentz import Lorentz
from hyperbranch.geometry.poincare import Poincare
from hyperbranch.geometry.space import Euclidean

__all__ = ["Euclidean", "Lorentz", "Poincare"]

"""The three spaces, on PyTorch tensors whose last axis holds the coordinates."""

from hyperbranch.geometry.euclidean import Euclidean
from hyperbranch.geometry.lorentz import Lorentz
from hyperbranch.geometry.poincare import Poincare

__all__ = ["Euclidean", "Lorentz", "Poincare"]

"""An embedding's tangent vectors as points, in float64 and without torch."""

from typing import Literal, TypeAlias

import numpy as np

from hyperbranch.data.stored import Array

Coordinates: TypeAlias = Literal["ball", "hyperboloid", "tangent"]


def to_ball(tangent: Array, c: float) -> Array:
    """exp₀(v) = tanh(√c‖v‖)·v/(√c‖v‖). With c = 0 this is v."""
    vectors, angle = _polar(tangent, c)
    return vectors * np.divide(np.tanh(angle), angle, out=np.ones_like(angle), where=angle > 0)


def to_hyperboloid(tangent: Array, c: float) -> Array:
    """The same points with ⟨x,x⟩ = −1/c, time first. They never pass through the ball's rim."""
    vectors, angle = _polar(2 * tangent, c)
    stretch = np.divide(np.sinh(angle), angle, out=np.ones_like(angle), where=angle > 0)
    return np.hstack([np.cosh(angle) / np.sqrt(c), vectors * stretch])


def _polar(tangent: Array, c: float) -> tuple[Array, Array]:
    vectors = np.asarray(tangent, np.float64)
    return vectors, np.sqrt(c) * np.linalg.norm(vectors, axis=1, keepdims=True)

"""The regression behind every blend and calibration: any loss, and weights that stay positive."""

from typing import NamedTuple

import numpy as np
import scipy  # it loads `optimize` at the first use, which a prediction never makes

from hyperbranch.data.stored import Array
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.selection.cases import Loss

_BIAS_PENALTY = 1e-3
"""It keeps the bias finite where the loss does not."""


class Coefficients(NamedTuple):
    """score = w·x + b + v·relu(Ux + a). Without hidden units, that is a linear function."""

    weights: Array
    """(1 + hidden units, terms) w, and then U."""
    biases: Array
    """(1 + hidden units,) b, and then a."""
    output: Array
    """(hidden units,) v."""

    def __call__(self, terms: Array) -> Array:
        """The scores of (terms, cases)."""
        units = self.units(terms)
        return units[0] + self.output @ units[1:]

    def units(self, terms: Array) -> Array:
        units = self.weights @ terms
        units += self.biases[:, None]
        np.maximum(units[1:], 0, out=units[1:])
        return units


def regress(
    terms: Array,
    loss: Loss,
    penalties: Array | float,
    *,
    non_negative: int = 0,
    hidden_units: int = 0,
    steps: int = 80,
    start: Coefficients | None = None,
) -> Coefficients:
    """Minimise a loss over (terms, cases), in the precision of `terms`.

    `penalties` are those of a ridge on the standardised terms, one for all or one for each. The
    weights of the first `non_negative` terms stay at or above 0. `start` is a linear function.
    """
    means, scales = terms.mean(axis=1), deviations(terms)
    standard = (terms - means[:, None]) / scales[:, None]
    shape = 1 + hidden_units, len(terms)
    ends = np.cumsum([shape[0] * shape[1], shape[0]])

    def unpack(values: Array) -> Coefficients:
        weights, biases, output = np.split(values.astype(terms.dtype), ends)
        return Coefficients(weights.reshape(shape), biases, output)

    rng = np.random.default_rng(0)  # it only breaks the symmetry between hidden units
    first = np.r_[
        np.zeros(len(terms)),
        rng.normal(0, len(terms) ** -0.5, hidden_units * len(terms)),
        0,
        rng.normal(0, 0.5, hidden_units),
        rng.normal(0, 0.1, hidden_units),
    ]
    if start is not None:
        first = np.r_[start.weights[0] * scales, start(means[:, None])]
    ridge = np.full(len(first), np.mean(penalties))
    ridge[: len(terms)], ridge[ends[0]] = penalties, _BIAS_PENALTY

    def objective(values: Array) -> tuple[float, Array]:
        found = unpack(values)
        units = found.units(standard)
        losses, pull = loss(units[0] + found.output @ units[1:])
        pull = pull.astype(terms.dtype)
        d_units = np.vstack([pull, (units[1:] > 0) * found.output[:, None] * pull])
        gradient = np.r_[(d_units @ standard.T).ravel(), d_units.sum(axis=1), units[1:] @ pull]
        return losses.sum() + ridge @ values**2 / 2, gradient + ridge * values

    bounds = [(0 if place < non_negative else None, None) for place in range(len(first))]
    options = {"maxiter": steps, "ftol": max(10 * np.finfo(terms.dtype).eps, 1e-8)}
    with limited_threads(1, "blas"):  # NumPy's and SciPy's pools would fight for the cores
        best = scipy.optimize.minimize(objective, first, jac=True, bounds=bounds, options=options)
    weights, biases, output = unpack(best.x)
    return Coefficients(weights / scales, biases - (weights / scales) @ means, output)


def deviations(rows: Array) -> Array:
    """Each row's standard deviation, or 1 for a constant row, so that it can divide."""
    deviation = rows.std(axis=1)
    return np.where(deviation > 1e-6 * (np.abs(rows.mean(axis=1)) + 1e-12), deviation, 1)

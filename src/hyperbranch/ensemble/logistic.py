"""Logistic regression with non-negative weights, which scikit-learn does not offer."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit

from hyperbranch.data.stored import Array

_BIAS_PENALTY = 1e-3
"""It keeps the bias finite when all pairs are of one kind."""
_MOST_STEPS = 50
_TOLERANCE = 1e-9
"""The share of the loss that a step must promise to remove."""


def logistic_regression(
    terms: Array, linked: Array, counts: Array, penalties: Array, non_negative: int | None = None
) -> tuple[Array, float]:
    """The weights for (terms, pairs), and the bias, with an L2 penalty on each weight.

    The first `non_negative` weights stay at or above 0. By default, all do. The terms are few and
    correlated, so Newton's method needs far fewer passes over the pairs than L-BFGS.
    """
    means = terms.mean(axis=1)
    design = np.vstack([terms - means[:, None], np.ones(len(linked))])
    ridge = np.r_[penalties, _BIAS_PENALTY]
    least = np.full(len(design), -np.inf)
    least[:-1][:non_negative] = 0

    def loss(weights: Array) -> float:
        odds = weights @ design
        return counts @ (np.logaddexp(0, odds) - linked * odds) + ridge @ weights**2 / 2

    weights = np.zeros(len(design))
    value = loss(weights)
    for _ in range(_MOST_STEPS):
        chances = expit(weights @ design)
        gradient = design @ (counts * (chances - linked)) + ridge * weights
        scaled = design * np.sqrt(counts * chances * (1 - chances))
        step = _newton_step(gradient, scaled @ scaled.T + np.diag(ridge), least - weights)
        if -gradient @ step <= _TOLERANCE * value:
            break
        while (after := loss(trial := np.maximum(weights + step, least))) > value:
            step /= 2
        weights, value = trial, after
    return weights[:-1], float(weights[-1] - weights[:-1] @ means)


def _newton_step(gradient: Array, hessian: Array, least: Array) -> Array:
    """The minimum of the loss's quadratic approximation, among the steps of at least `least`."""
    root = cholesky(hessian)
    target = -solve_triangular(root, gradient, trans="T")
    return lsq_linear(root, target, (least, np.inf), "bvls").x

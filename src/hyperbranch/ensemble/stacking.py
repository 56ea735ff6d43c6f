"""Stacking (Wolpert; Breiman): regression on the members' scores, with non-negative weights."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from hyperbranch.data.stored import Array
from hyperbranch.ensemble.logistic import logistic_regression


def stack_classes(logits: Array, true: Array) -> Array:
    """The weights for (members, rows, classes) whose sum best predicts the true classes."""
    centred = logits - logits.mean(axis=2, keepdims=True)
    scale = deviations(centred.reshape(len(logits), -1))
    terms = centred / scale[:, None, None]
    rows = np.arange(len(true))
    observed = terms[:, rows, true].sum(axis=1)

    def loss(weights: Array) -> tuple[float, Array]:
        log_shares = log_softmax(np.tensordot(weights, terms, 1), axis=1)
        gradient = np.tensordot(terms, np.exp(log_shares), 2) - observed + weights
        return weights @ weights / 2 - log_shares[rows, true].sum(), gradient

    start, bounds = np.ones(len(terms)), [(0, None)] * len(terms)
    return minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x / scale


def stack_pairs(scores: Array, linked: Array, counts: Array) -> Array:
    """The weights for (members, pairs) whose weighted sum best tells true pairs from others."""
    scale = deviations(scores)
    weights, _ = logistic_regression(
        scores / scale[:, None], linked, counts, np.full(len(scores), 0.1)
    )
    return weights / scale


def balancing_weights(linked: Array) -> Array:
    """A weight for each pair, with a mean of one, under which half of the pairs are links."""
    share = np.clip(linked.mean(), 1e-12, 1 - 1e-12)
    return np.where(linked, 0.5 / share, 0.5 / (1 - share))


def deviations(rows: Array) -> Array:
    """Each row's standard deviation, or 1 for a constant row, so that it can divide."""
    deviation = rows.std(axis=1)
    return np.where(deviation > 1e-12, deviation, 1.0)

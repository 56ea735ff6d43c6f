"""Stacking (Wolpert; Breiman): regression on the members' scores, with non-negative weights."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from hyperbranch.data.stored import Array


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

    return _minimise(loss, np.ones(len(terms)), len(terms)) / scale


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


def logistic_regression(
    terms: Array, linked: Array, counts: Array, penalties: Array, non_negative: int | None = None
) -> tuple[Array, float]:
    """The weights for (terms, pairs), and the bias, with an L2 penalty on each weight.

    The first `non_negative` weights stay at or above 0. By default, all do.
    """
    means = terms.mean(axis=1)
    design = np.vstack([terms - means[:, None], np.ones(len(linked))])
    ridge = np.r_[penalties, 1e-3]

    def loss(weights: Array) -> tuple[float, Array]:
        odds = weights @ design
        value = counts @ (np.logaddexp(0, odds) - linked * odds) + ridge @ weights**2 / 2
        return value, design @ (counts * (expit(odds) - linked)) + ridge * weights

    found = _minimise(loss, np.zeros(len(design)), non_negative or len(terms))
    return found[:-1], float(found[-1] - found[:-1] @ means)


def _minimise(loss: Callable[[Array], tuple[float, Array]], start: Array, bounded: int) -> Array:
    """The minimum of a loss that gives its gradient. The first few values stay at or above 0."""
    bounds = [(0 if at < bounded else None, None) for at in range(len(start))]
    return minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x


def deviations(rows: Array) -> Array:
    """Each row's standard deviation, or 1 for a constant row, so that it can divide."""
    deviation = rows.std(axis=1)
    return np.where(deviation > 1e-12, deviation, 1.0)

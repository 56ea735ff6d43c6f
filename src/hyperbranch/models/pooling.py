"""Logistic regression with weights that cannot be negative, for blending and for calibration."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from hyperbranch.data.stored import Array, Stored

_FLATTEST = 1e-3
"""The least slope of a calibration, in log odds a standard deviation. It keeps the order."""


def pool_classes(logits: Array, true: Array) -> Array:
    """The weights for (members, rows, classes) whose weighted sum best predicts the true classes."""
    centred = logits - logits.mean(axis=2, keepdims=True)
    scale = _spread(centred.reshape(len(logits), -1))
    terms = centred / scale[:, None, None]
    rows = np.arange(len(true))
    observed = terms[:, rows, true].sum(axis=1)

    def loss(weights: Array) -> tuple[float, Array]:
        log_shares = log_softmax(np.tensordot(weights, terms, 1), axis=1)
        gradient = np.tensordot(terms, np.exp(log_shares), 2) - observed + weights
        return weights @ weights / 2 - log_shares[rows, true].sum(), gradient

    found = minimize(loss, np.ones(len(terms)), jac=True, bounds=[(0, None)] * len(terms))
    return found.x / scale


def pool_links(scores: Array, linked: Array) -> Array:
    """The weights for (members, pairs) whose weighted sum best tells links from other pairs."""
    scale = _spread(scores)
    weights, _ = _regress(scores / scale[:, None], linked, np.full(len(scores), 0.1))
    return weights / scale


def balancing_weights(linked: Array) -> Array:
    """A weight for each pair, with a mean of one, under which half of the pairs are links."""
    share = linked.mean()
    return np.where(linked, 0.5 / share, 0.5 / (1 - share))


@dataclass(frozen=True, eq=False)
class LinkCalibration(Stored):
    """A rising map from a score to the probability of a link, where half of all pairs are links.

    The log odds are a line, plus a piecewise linear part for scores with a long tail.
    """

    slope: float
    knots: Array
    heights: Array

    @classmethod
    def fit(cls, scores: Array, linked: Array) -> Self:
        pieces = int(np.clip(np.cbrt(len(scores)), 2, 16))
        knots = np.unique(np.quantile(scores, np.linspace(0, 1, pieces + 1)))
        ramps = np.clip((scores - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1)
        scale = _spread(scores[None])[0]
        penalties = np.r_[0.1, np.full(len(ramps), 0.5)]
        weights, bias = _regress(np.vstack([scores / scale, ramps]), linked, penalties)
        slope = max(weights[0], _FLATTEST)
        bias -= (slope - weights[0]) * scores.mean() / scale
        return cls(float(slope / scale), knots, bias + np.r_[0, np.cumsum(weights[1:])])

    def __call__(self, scores: Array) -> Array:
        return expit(self.slope * scores + np.interp(scores, self.knots, self.heights))


def _regress(terms: Array, linked: Array, penalties: Array) -> tuple[Array, float]:
    """The weights of (terms, pairs) and the bias, under a ridge penalty on each weight."""
    means = terms.mean(axis=1)
    design = np.vstack([terms - means[:, None], np.ones(len(linked))])
    counts, ridge = balancing_weights(linked), np.r_[penalties, 0]

    def loss(weights: Array) -> tuple[float, Array]:
        odds = weights @ design
        value = counts @ (np.logaddexp(0, odds) - linked * odds) + ridge @ weights**2 / 2
        return value, design @ (counts * (expit(odds) - linked)) + ridge * weights

    bounds = [(0, None)] * len(terms) + [(None, None)]
    found = minimize(loss, np.zeros(len(design)), jac=True, bounds=bounds).x
    return found[:-1], float(found[-1] - found[:-1] @ means)


def _spread(rows: Array) -> Array:
    deviation = rows.std(axis=1)
    return np.where(deviation > 1e-12, deviation, 1.0)

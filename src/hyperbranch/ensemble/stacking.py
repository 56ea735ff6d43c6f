"""Logistic regression with weights that cannot be negative, for blending and for calibration."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from hyperbranch.data.stored import Array, Stored

_FLATTEST = 1e-3
"""The least slope of a calibration, in log odds a standard deviation. It keeps the order."""


def pool_classes(logits: Array, true: Array) -> Array:
    """The weights for (members, rows, classes) whose sum best predicts the true classes."""
    centred = logits - logits.mean(axis=2, keepdims=True)
    scale = _spread(centred.reshape(len(logits), -1))
    terms = centred / scale[:, None, None]
    rows = np.arange(len(true))
    observed = terms[:, rows, true].sum(axis=1)

    def loss(weights: Array) -> tuple[float, Array]:
        log_shares = log_softmax(np.tensordot(weights, terms, 1), axis=1)
        gradient = np.tensordot(terms, np.exp(log_shares), 2) - observed + weights
        return weights @ weights / 2 - log_shares[rows, true].sum(), gradient

    return _least(loss, np.ones(len(terms)), len(terms)) / scale


def pool_pairs(scores: Array, linked: Array, counts: Array) -> Array:
    """The weights for (members, pairs) whose weighted sum best tells true pairs from others."""
    scale = _spread(scores)
    weights, _ = _regress(scores / scale[:, None], linked, counts, np.full(len(scores), 0.1))
    return weights / scale


def pool_ranks(scores: Array, wanted: Array, counts: Array, lists: Array) -> Array:
    """The weights for (members, items) that best lift each wanted item over its list's others.

    `lists` numbers each item's list from 0, and an item stands for `counts` like it.
    """
    scale = _spread(scores)
    terms = (scores - scores.mean(axis=1, keepdims=True)) / scale[:, None]
    hits, others, own, theirs = terms[:, wanted], terms[:, ~wanted], lists[wanted], lists[~wanted]
    size = lists.max() + 1

    def loss(weights: Array) -> tuple[float, Array]:
        masses = counts[~wanted] * np.exp(np.minimum(weights @ others, 200))
        totals = np.bincount(theirs, masses, size) + 1e-200
        odds = np.log(totals[own]) - weights @ hits
        pulls = np.bincount(own, expit(odds), size) / totals
        gradient = others @ (masses * pulls[theirs]) - hits @ expit(odds) + weights
        return np.logaddexp(0, odds).sum() + weights @ weights / 2, gradient

    return _least(loss, np.full(len(terms), 0.3), len(terms)) / scale


def balancing_weights(linked: Array) -> Array:
    """A weight for each pair, with a mean of one, under which half of the pairs are links."""
    share = np.clip(linked.mean(), 1e-12, 1 - 1e-12)
    return np.where(linked, 0.5 / share, 0.5 / (1 - share))


@dataclass(frozen=True, eq=False)
class Calibration(Stored, stored_as="Calibration"):
    """A rising map from a score to the probability that a pair is true.

    The log odds are a line, plus a piecewise linear part for scores with a long tail.
    """

    slope: float
    knots: Array
    heights: Array

    @classmethod
    def fit(cls, scores: Array, linked: Array, counts: Array) -> Self:
        pieces = int(np.clip(np.cbrt(2 * linked.sum()), 2, 16))
        levels, mass = np.linspace(0, 1, pieces + 1), balancing_weights(linked)
        knots = np.unique(np.quantile(scores, levels, weights=mass, method="inverted_cdf"))
        ramps = np.clip((scores - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1)
        scale = _spread(scores[None])[0]
        penalties = np.r_[0.1, np.full(len(ramps), 0.5)]
        weights, bias = _regress(np.vstack([scores / scale, ramps]), linked, counts, penalties)
        slope = max(weights[0], _FLATTEST)
        bias -= (slope - weights[0]) * scores.mean() / scale
        return cls(float(slope / scale), knots, bias + np.r_[0, np.cumsum(weights[1:])])

    def __call__(self, scores: Array) -> Array:
        return expit(self.slope * scores + np.interp(scores, self.knots, self.heights))


def cross_calibrated(scores: Array, linked: Array, counts: Array) -> Array:
    """Each half's probabilities under the other half's calibration."""
    even = np.where(linked, np.cumsum(linked), np.cumsum(~linked)) % 2 == 0
    probabilities = np.empty(len(linked))
    for half in even, ~even:
        other = Calibration.fit(scores[~half], linked[~half], counts[~half])
        probabilities[half] = other(scores[half])
    return probabilities


def _regress(terms: Array, linked: Array, counts: Array, penalties: Array) -> tuple[Array, float]:
    """The weights of (terms, pairs) and the bias, under a ridge penalty on each weight."""
    means = terms.mean(axis=1)
    design = np.vstack([terms - means[:, None], np.ones(len(linked))])
    ridge = np.r_[penalties, 1e-3]

    def loss(weights: Array) -> tuple[float, Array]:
        odds = weights @ design
        value = counts @ (np.logaddexp(0, odds) - linked * odds) + ridge @ weights**2 / 2
        return value, design @ (counts * (expit(odds) - linked)) + ridge * weights

    found = _least(loss, np.zeros(len(design)), len(terms))
    return found[:-1], float(found[-1] - found[:-1] @ means)


def _least(loss: Callable[[Array], tuple[float, Array]], start: Array, bounded: int) -> Array:
    """The minimum of a loss that gives its gradient. The first few values stay at or above 0."""
    bounds = [(0 if at < bounded else None, None) for at in range(len(start))]
    return minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x


def _spread(rows: Array) -> Array:
    deviation = rows.std(axis=1)
    return np.where(deviation > 1e-12, deviation, 1.0)

"""Calibration: from a score to the probability that a case is true."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.special import expit

from hyperbranch.data.stored import Array, Stored
from hyperbranch.selection.cases import (
    Cases,
    Loss,
    logistic_loss,
    softmax_loss,
    softplus_and_slope,
    unrecorded_loss,
)
from hyperbranch.selection.comparison import Estimate
from hyperbranch.selection.regression import deviations, regress

_LEAST_SLOPE = 1e-3
"""In log odds per standard deviation of the scores. A slope above 0 keeps their order."""
_LINE_PENALTY, _RAMP_PENALTY, _COVARIATE_PENALTY = 0.3, 0.5, 1.0
"""On the line and the covariates as standardised terms, and on the heights of the pieces."""
_FLAT_PENALTY = 1e9
_MOST_PIECES = 12
_FEW = 15
_KEPT_WHOLE = 4_000
"""The false cases of the highest scores, which are all used. Those below are thinned out."""
_STEPS = 200
_CORNER = 10.0


@dataclass(frozen=True, eq=False)
class Calibration(Stored, stored_as="Calibration"):
    """A rising map from a score to log odds: a line, plus a piecewise linear part.

    Where a node's cases exclude each other, a softmax of the log odds gives their probabilities.
    The map is then a line alone, which is temperature scaling.
    """

    slope: float
    knots: Array
    heights: Array
    offsets: Array | None = None
    """The weights of a node's covariates. They shift all of its scores alike, which puts nodes on
    one scale and keeps the order of each one's cases."""

    @classmethod
    def fit(cls, cases: Cases, scores: Array, *, flat: bool = False) -> Self:
        """The map of greatest likelihood. A `flat` one gives the base rate, and keeps the order."""
        scores, covariates = cases.prepare(cases, scores)
        rows, cases = _sample(cases, scores)
        scores, offsets = scores[rows].astype(float), None
        # The likelihood itself may have plateaus, so a convex one leads the way.
        convex = likelihood_loss(replace(cases, hidden_per_missing=None, floor=None))
        if covariates is not None and not flat and cases.true.sum() >= 2 * _FEW:
            offsets = _fit_offsets(scores, covariates[rows], convex)
            scores = scores + covariates[rows] @ offsets
        knots = scores[:1] if flat or cases.is_exclusive else _knots(scores, cases.true)
        ramps = np.clip((scores - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1)
        line = _FLAT_PENALTY if flat else _LINE_PENALTY
        fit = partial(
            regress,
            np.vstack([scores, ramps]),
            penalties=np.r_[line, _RAMP_PENALTY / deviations(ramps) ** 2],
            non_negative=1 + len(ramps),
            steps=_STEPS,
        )
        (weights,), (bias,), _ = fit(likelihood_loss(cases), start=fit(convex))
        slope = max(weights[0], _LEAST_SLOPE / deviations(scores[None])[0])
        bias -= (slope - weights[0]) * scores.mean()
        return cls(float(slope), knots, bias + np.r_[0, np.cumsum(weights[1:])], offsets)

    def __call__(self, scores: Array, covariates: Array | None = None) -> Array:
        return expit(self.log_odds(scores, covariates))

    def log_odds(self, scores: Array, covariates: Array | None = None) -> Array:
        """`covariates` has one more axis than `scores`, at the end."""
        scores = scores.astype(float)
        if self.offsets is not None:
            assert covariates is not None
            scores = scores + covariates @ self.offsets
        return self.slope * scores + np.interp(scores, self.knots, self.heights)

    def shifted(self, log_odds: float) -> Self:
        """The calibration for a base rate whose log odds are so much higher."""
        return replace(self, heights=self.heights + log_odds)


def likelihood_loss(cases: Cases) -> Loss:
    """The loss that is least for true probabilities."""
    counted = replace(cases, weights=cases.counts)
    if cases.is_exclusive:
        return softmax_loss(counted)
    loss = logistic_loss(counted) if cases.hidden_per_missing is None else unrecorded_loss(counted)
    if (floor := cases.floor) is None:
        return loss

    def floored(log_odds: Array) -> tuple[Array, Array]:
        """The corner is rounded, so that a case at its floor still pulls a little."""
        above, slopes = softplus_and_slope(_CORNER * (log_odds - floor))
        values, gradient = loss(floor + above / _CORNER)
        return values, gradient * slopes

    return floored


def logistic_likelihood(cases: Cases, scores: Array) -> Estimate:
    """A measure for independent cases: their log-likelihood under the best line through the scores.

    Every case counts in it, so it tells blends apart that a single threshold, as in Fmax, cannot.
    """
    terms, loss = scores[None].astype(np.float32), logistic_loss(cases)
    line = regress(terms, loss, 0.0, non_negative=1)
    present = np.unique(cases.groups)
    return Estimate.of_mean(-np.bincount(cases.groups, loss(line(terms))[0])[present], present)


def _sample(cases: Cases, scores: Array) -> tuple[Array, Cases]:
    """Some of the cases, with counts under which they stand for all, and their rows."""
    cases, rows = cases.of_members([]), np.flatnonzero(cases.counts > 0)
    if cases.is_exclusive:
        return rows, cases.take(rows)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    true, counts = cases.true[rows], cases.counts[rows]
    chances = _KEPT_WHOLE * np.maximum(1 / np.arange(1, len(rows) + 1), counts / counts.sum())
    chances = np.where(true, 1, np.minimum(chances, 1))
    kept = np.random.default_rng(0).random(len(rows)) < chances
    rows, true, counts = rows[kept], true[kept], (counts / chances)[kept]
    if true.any():
        # A node's true cases come together, as a label and its ancestors do. So the penalties are
        # weighed against the effective number of nodes that have any.
        by_node = np.bincount(cases.nodes[rows[true]], counts[true])
        counts = counts * by_node.sum() / (by_node**2).sum()
    if min(true.sum(), (~true).sum()) < _FEW:
        # A few cases would give near certainty, so one true and one false case more temper them.
        rows, true, added = np.tile(rows, 2), np.r_[true, ~true], counts / counts.sum()
        counts = np.r_[counts + added, added]
    return rows, replace(cases.take(rows), true=true, counts=counts)


def _knots(scores: Array, true: Array) -> Array:
    """The pieces each hold as many true cases, since those are the rare kind."""
    pieces = int(np.clip(np.cbrt(2 * true.sum()), 2, _MOST_PIECES))
    return np.unique(
        np.r_[scores.min(), np.quantile(scores[true], np.linspace(0, 1, pieces + 1)[1:])]
    )


def _fit_offsets(scores: Array, covariates: Array, loss: Loss) -> Array:
    terms = np.vstack([scores, covariates.T])
    penalties = np.r_[_LINE_PENALTY, [_COVARIATE_PENALTY] * covariates.shape[1]]
    weights = regress(terms, loss, penalties, non_negative=1, steps=_STEPS).weights[0]
    # A score that says nothing would divide by zero.
    return weights[1:] / max(weights[0], 0.05 / deviations(scores[None])[0])

"""Calibration: from a score to the probability that a pair is true."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from hyperbranch.data.stored import Array, Stored
from hyperbranch.ensemble.logistic import logistic_regression
from hyperbranch.ensemble.stacking import balancing_weights, deviations

_LEAST_SLOPE = 1e-3
"""In log odds per standard deviation of the scores. A slope above 0 keeps their order."""
_FAR = 1e6
"""Beyond any score."""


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
        scale = deviations(scores[None])[0]
        penalties = np.r_[0.1, np.full(len(ramps), 0.5)]
        weights, bias = logistic_regression(
            np.vstack([scores / scale, ramps]), linked, counts, penalties
        )
        slope = max(weights[0], _LEAST_SLOPE)
        bias -= (slope - weights[0]) * scores.mean() / scale
        return cls(float(slope / scale), knots, bias + np.r_[0, np.cumsum(weights[1:])])

    def __call__(self, scores: Array) -> Array:
        return expit(self.log_odds(scores))

    def log_odds(self, scores: Array) -> Array:
        return self.slope * scores + np.interp(scores, self.knots, self.heights)

    def scores_for(self, log_odds: Array) -> Array:
        """The inverse of `log_odds`."""
        heights = np.interp(log_odds, self.log_odds(self.knots), self.heights)
        return (log_odds - heights) / self.slope

    def on_scale_of(self, other: "Calibration", scores: Array) -> Array:
        """The scores to which the other calibration gives the same probabilities."""
        bends = np.r_[-_FAR, self.knots, self.scores_for(other.log_odds(other.knots)), _FAR]
        bends.sort()
        return np.interp(scores, bends, other.scores_for(self.log_odds(bends)))


def cross_calibrated(scores: Array, linked: Array, counts: Array) -> Array:
    """Each half's probabilities under the other half's calibration."""
    even = np.where(linked, np.cumsum(linked), np.cumsum(~linked)) % 2 == 0
    probabilities = np.empty(len(linked))
    for half in even, ~even:
        other = Calibration.fit(scores[~half], linked[~half], counts[~half])
        probabilities[half] = other(scores[half])
    return probabilities

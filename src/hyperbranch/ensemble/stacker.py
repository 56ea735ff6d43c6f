"""A learned combination of many terms: linear, with one hidden layer beside it if asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from hyperbranch.data.stored import Array, Stored
from hyperbranch.ensemble.stacking import deviations

Loss: TypeAlias = Callable[[Array], tuple[float, Array]]
"""From the score of each case to the loss, and to its gradient."""

_PENALTY = 10.0
"""On the squared weights of standardised terms."""
_ITERATIONS = 80
_TAIL_EXPONENT = 0.4


@dataclass(frozen=True, eq=False)
class Stacker(Stored, stored_as="Stacker"):
    """score = w·x + b + v·relu(Ux + a). The first row of `weights` is w, and the others are U."""

    weights: Array
    """(1 + hidden units, terms) float32."""
    biases: Array
    """(1 + hidden units,) b, and then a."""
    output: Array
    """(hidden units,) v."""

    @classmethod
    def fit(cls, terms: Array, loss: Loss, hidden_units: int = 0) -> Self:
        """Minimise the loss for (terms, cases), with an L2 penalty."""
        means, scales = terms.mean(axis=1), deviations(terms)
        standard = ((terms - means[:, None]) / scales[:, None]).astype(np.float32)
        shape = 1 + hidden_units, len(terms)
        ends = np.cumsum([shape[0] * shape[1], shape[0]])

        def unpack(values: Array) -> "Stacker":
            weights, biases, output = np.split(values.astype(np.float32), ends)
            return cls(weights.reshape(shape), biases, output)

        rng = np.random.default_rng(0)  # it only breaks the symmetry between hidden units
        start = np.r_[
            np.zeros(len(terms)),
            rng.normal(0, len(terms) ** -0.5, hidden_units * len(terms)),
            0,
            rng.normal(0, 0.5, hidden_units),
            rng.normal(0, 0.1, hidden_units),
        ]
        penalties = np.full(len(start), _PENALTY)
        penalties[ends[0]] = 1e-3  # b

        def objective(values: Array) -> tuple[float, Array]:
            stacker = unpack(values)
            units = stacker._units(standard)
            value, pull = loss(units[0] + stacker.output @ units[1:])
            pull = pull.astype(np.float32)
            d_units = np.vstack([pull, (units[1:] > 0) * stacker.output[:, None] * pull])
            gradient = np.r_[(d_units @ standard.T).ravel(), d_units.sum(axis=1), units[1:] @ pull]
            return value + penalties @ values**2 / 2, gradient + penalties * values

        options = {"maxiter": _ITERATIONS, "ftol": 1e-6}
        with threadpool_limits(1, "blas"):  # NumPy's and SciPy's pools would fight for the cores
            best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
        found = unpack(best)
        weights = (found.weights / scales).astype(np.float32)
        return cls(weights, (found.biases - weights @ means).astype(np.float32), found.output)

    def __call__(self, terms: Array) -> Array:
        """The scores for float32 (terms, cases)."""
        units = self._units(terms)
        return units[0] + self.output @ units[1:]

    def _units(self, terms: Array) -> Array:
        units = self.weights @ terms
        units += self.biases[:, None]
        np.maximum(units[1:], 0, out=units[1:])
        return units


def logistic_loss(true: Array, sample_weight: Array) -> Loss:
    def loss(scores: Array) -> tuple[float, Array]:
        value = sample_weight @ (np.logaddexp(0, scores) - true * scores)
        return float(value), sample_weight * (expit(scores) - true)

    return loss


def ranking_loss(wanted: Array, lists: Array, sample_weight: Array) -> Loss:
    """A smooth stand-in for the reciprocal rank of each wanted case among its list's others.

    With p the softmax of a wanted case against those others, the loss is (1 − pᵠ)/q: Zhang and
    Sabuncu's generalised cross-entropy. Plain cross-entropy, at q = 0, spends most of its effort
    on cases far down a list, which no user sees.
    """
    own, others, size = lists[wanted], lists[~wanted], lists.max() + 1

    def loss(scores: Array) -> tuple[float, Array]:
        masses = sample_weight[~wanted] * np.exp(np.clip(scores[~wanted], -300, 300), dtype=float)
        totals = np.bincount(others, masses, size) + 1e-200
        log_odds = scores[wanted] - np.log(totals[own])
        powers = np.exp(-_TAIL_EXPONENT * np.logaddexp(0, -log_odds))
        pulls, gradient = powers * expit(-log_odds), np.empty(len(scores))
        gradient[wanted] = -pulls
        gradient[~wanted] = masses * (np.bincount(own, pulls, size) / totals)[others]
        return float((1 - powers).sum() / _TAIL_EXPONENT), gradient

    return loss

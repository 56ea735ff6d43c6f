"""Smooth losses that stand in for MRR and Fmax, which have no gradient to learn weights by."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.stored import Array
from hyperbranch.metrics.labels import hidden_ranks, rank_metrics

_SMALL_SCORE = 0.01
_MASKED = -1e4


class HeldOutLoss(ABC):
    """A loss of the (nodes, outputs) scores of held-out nodes, with one learned `scale`."""

    @abstractmethod
    def with_gradients(self, scores: Array, scale: float) -> tuple[Array, Array, float]:
        """Each node's loss, and the gradients of their mean by the scores and by the scale."""

    @abstractmethod
    def measure(self, scores: Array) -> float:
        """The measure that the loss stands in for, which is higher for better scores."""


class RankingLoss(HeldOutLoss):
    """The cross-entropy of a softmax over a node's hidden and wrong labels. It stands in for MRR.

    The logits are scale·asinh(score / a small score): a logarithm that allows for negative scores.
    """

    def __init__(self, hidden: csr_array, implied: csr_array, known: csr_array) -> None:
        self._hidden, self._implied, self._known = hidden, implied, known.toarray() > 0
        self._masked = self._known | (implied > hidden).toarray()
        self._shares = hidden.toarray() / hidden.sum(axis=1)[:, None]

    def with_gradients(self, scores: Array, scale: float) -> tuple[Array, Array, float]:
        ratios = scores / _SMALL_SCORE
        logs = np.arcsinh(ratios)
        logits = np.where(self._masked, _MASKED, scale * logs)
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits)
        totals = odds.sum(axis=1, keepdims=True)
        losses = np.log(totals[:, 0]) - (logits * self._shares).sum(axis=1)
        by_logits = (odds / totals - self._shares) / len(scores)
        by_scores = by_logits * (scale / _SMALL_SCORE) / np.sqrt(1 + ratios**2)
        return losses, by_scores, float(np.vdot(by_logits, logs))

    def measure(self, scores: Array) -> float:
        ranks = hidden_ranks(np.where(self._known, -np.inf, scores), self._hidden, self._implied)
        return rank_metrics(ranks)["mrr"]


class SquaredLoss(HeldOutLoss):
    """Each node's Brier score, divided by the square root of its number of true outputs."""

    def __init__(self, truth: csr_array, measure: Callable[[Array, Array], float]) -> None:
        self._truth, self._measure = truth.toarray(), measure
        sizes = self._truth.sum(axis=1, keepdims=True)
        self._node_weights = 10 / np.sqrt(sizes * sizes.mean())  # near a cross-entropy's size

    def with_gradients(self, scores: Array, scale: float) -> tuple[Array, Array, float]:
        errors = scale * scores - self._truth
        weighted = errors * self._node_weights
        by_errors = weighted * (2 / len(scores))
        return (weighted * errors).sum(axis=1), scale * by_errors, float(np.vdot(by_errors, scores))

    def measure(self, scores: Array) -> float:
        return self._measure(scores, self._truth)

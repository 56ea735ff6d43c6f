"""How well held-out annotations are found: by rank for new labels, and by Fmax for new nodes."""

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.stored import Array

SHORTLIST = 200
"""Only this many of a node's best labels count."""

_STEPS = 1000


def hidden_ranks(scores: Array, hidden: csr_array, implied: csr_array) -> Array:
    """The rank of each hidden annotation among its node's wrong labels. Ties share their mean.

    `scores` is −∞ for labels that cannot be suggested, and `implied` is the closure of `hidden`.
    An annotation that is not on its node's shortlist has the rank ∞.
    """
    rows, labels = hidden.nonzero()
    own = scores[rows, labels]
    wrong = np.where(implied.toarray() > 0, -np.inf, scores)
    ranks = np.full(len(rows), np.inf)
    for index, (row, score) in enumerate(zip(rows, own, strict=True)):
        if score > -np.inf and np.count_nonzero(scores[row] > score) < SHORTLIST:
            above, tied = (
                np.count_nonzero(wrong[row] > score),
                np.count_nonzero(wrong[row] == score),
            )
            ranks[index] = 1 + above + tied / 2
    return ranks


def rank_metrics(ranks: Array) -> dict[str, float]:
    return {"mrr": float(np.mean(1 / ranks)), "hits@10": float(np.mean(ranks <= 10))}


def fmax(probabilities: Array, correct: Array, sizes: Array) -> float:
    """CAFA's node-centric Fmax, over thresholds 0.001 apart.

    `probabilities` and `correct` are (nodes, calls), with ancestors included and roots left out.
    `sizes` counts each node's true labels. Precision is averaged over the nodes with a call.
    """
    steps = np.minimum(probabilities * _STEPS, _STEPS - 1).astype(int)
    cells = (steps + _STEPS * np.arange(len(steps))[:, None]).ravel()

    def at_or_above(weights: Array) -> Array:
        counts = np.bincount(cells, weights.ravel(), len(steps) * _STEPS).reshape(-1, _STEPS)
        return counts[:, :0:-1].cumsum(axis=1)

    hits, calls = at_or_above(correct), at_or_above(np.ones_like(correct))
    precision = (hits / np.maximum(calls, 1)).sum(axis=0) / np.maximum((calls > 0).sum(axis=0), 1)
    recall = (hits / sizes[:, None]).mean(axis=0)
    return float(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12)))

"""How well scores tell links from other pairs. Both kinds of pair must be present."""

import numpy as np

from hyperbranch.data.stored import Array


def auroc(linked: Array, scores: Array) -> float:
    """The chance that a link outscores another pair, with a tie counted as half."""
    from sklearn.metrics import roc_curve

    # Training calls this in every epoch, and `roc_auc_score` spends most of its time on checks.
    false_rate, true_rate, _ = roc_curve(linked, _finite(scores), drop_intermediate=False)
    return float(np.trapezoid(true_rate, false_rate))


def average_precision(linked: Array, scores: Array) -> float:
    """The mean, over links, of the precision among the pairs that score at least as high."""
    from sklearn.metrics import average_precision_score

    return float(average_precision_score(linked, _finite(scores)))


def link_metrics(linked: Array, scores: Array) -> dict[str, float]:
    return {"auroc": auroc(linked, scores), "ap": average_precision(linked, scores)}


def mean_reciprocal_rank(sources: Array, scores: Array, linked: Array, counts: Array) -> float:
    """Each link is ranked among its source's other entries that are not links.

    An entry stands for `counts` like it, and ties share their mean rank.
    """
    levels = np.unique(-scores, return_inverse=True)[1]
    keys = sources.astype(np.int64) * len(scores) + levels
    order = np.argsort(keys[~linked])
    wrong, before = keys[~linked][order], np.r_[0, np.cumsum(counts[~linked][order])]
    earlier_lists = before[np.searchsorted(wrong, (keys - levels)[linked])]
    higher = before[np.searchsorted(wrong, keys[linked], "left")]
    not_lower = before[np.searchsorted(wrong, keys[linked], "right")]
    return float(np.mean(1 / (1 + (higher + not_lower) / 2 - earlier_lists)))


def recall_at_10(sources: Array, scores: Array, linked: Array, eligible: Array) -> float:
    """The share of the links that are among their source's 10 best eligible entries."""
    ranks = ranks_by_source(sources[eligible], scores[eligible])
    return float(np.sum(ranks[linked[eligible]] <= 10) / linked.sum())


def ranks_by_source(sources: Array, scores: Array) -> Array:
    """Each pair's place among those with its source, from 1. Ties go to the earlier pair."""
    order = np.lexsort((-scores, sources))
    grouped = sources[order]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(1, len(order) + 1) - np.searchsorted(grouped, grouped)
    return ranks


def _finite(scores: Array) -> Array:
    """scikit-learn refuses infinities and NaN, which a diverging epoch can give."""
    return np.nan_to_num(np.asarray(scores, float), nan=-1e300, posinf=1e300, neginf=-1e300)

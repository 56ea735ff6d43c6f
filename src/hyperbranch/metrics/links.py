"""How well scores tell links from other pairs. Both kinds of pair must be present."""

from collections.abc import Callable

import numpy as np

from hyperbranch.data.problems import Pairs
from hyperbranch.data.stored import Array


def auroc(linked: Array, scores: Array) -> float:
    """The chance that a link outscores another pair, with a tie counted as half."""
    levels = _levels(scores)
    links = np.bincount(levels, linked)
    others = np.bincount(levels) - links
    return float(others @ (links.cumsum() - links / 2) / (links.sum() * others.sum()))


def validation_auroc(pairs: Pairs | None, score: Callable[[Array], Array]) -> float | None:
    """The AUROC of `score` on held-out pairs, or None unless they hold both edges and non-edges."""
    if pairs is None or pairs.linked.all() or not pairs.linked.any():
        return None
    return auroc(pairs.linked, score(pairs.nodes))


def average_precision(linked: Array, scores: Array) -> float:
    """The mean, over links, of the precision among the pairs that score at least as high."""
    return float(precisions(linked, scores).mean())


def precisions(linked: Array, scores: Array, weights: Array | float = 1.0) -> Array:
    """For each link, the weighted share of links among the pairs that score at least as high."""
    levels, linked = _levels(scores), np.asarray(linked)
    hits, calls = (
        np.bincount(levels, weights * each).cumsum() for each in (linked, np.ones(len(levels)))
    )
    return (hits / np.maximum(calls, 1e-12))[levels[linked > 0]]


def link_metrics(linked: Array, scores: Array) -> dict[str, float]:
    return {"auroc": auroc(linked, scores), "ap": average_precision(linked, scores)}


def ranks_by_source(sources: Array, scores: Array) -> Array:
    """Each pair's place among those with its source, from 1. Ties go to the earlier pair."""
    order = np.lexsort((-scores, sources))
    grouped = sources[order]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(1, len(order) + 1) - np.searchsorted(grouped, grouped)
    return ranks


def _levels(scores: Array) -> Array:
    """Each score's place among the distinct ones, from the highest down to NaN.

    Training asks in every epoch, and scikit-learn would spend most of that time on checks.
    """
    return np.unique(-np.asarray(scores, float), return_inverse=True)[1]

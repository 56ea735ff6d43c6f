"""How well scores tell links from other pairs. Both kinds of pair must be present."""

import numpy as np

from hyperbranch.data.stored import Array


def auroc(linked: Array, scores: Array) -> float:
    """The chance that a link outscores another pair, with a tie counted as half."""
    links, others = _tally(linked, scores)
    beaten = others.sum() - np.cumsum(others) + others / 2
    return float(links @ beaten / (links.sum() * others.sum()))


def average_precision(linked: Array, scores: Array) -> float:
    """The mean, over links, of the precision among the pairs that score at least as high."""
    links, others = _tally(linked, scores)
    return float(links @ (np.cumsum(links) / np.cumsum(links + others)) / links.sum())


def link_metrics(linked: Array, scores: Array) -> dict[str, float]:
    return {"auroc": auroc(linked, scores), "ap": average_precision(linked, scores)}


def _tally(linked: Array, scores: Array) -> tuple[Array, Array]:
    """The number of links and of other pairs at each distinct score, from the highest down."""
    _, level, pairs = np.unique(scores, return_inverse=True, return_counts=True)
    links = np.bincount(level, weights=linked)
    return links[::-1], (pairs - links)[::-1]

"""How well predicted classes match the true ones. Classes are indices."""

import numpy as np

from hyperbranch.data.stored import Array

FLAT = 0.01
"""A node whose curvature is no further than this from zero counts as flat."""


def accuracy(true: Array, predicted: Array) -> float:
    return float(np.mean(true == predicted))


def macro_f1(true: Array, predicted: Array) -> float:
    """The mean F1 over the classes that are true of, or predicted for, some node."""
    mentions = np.bincount(np.concatenate([true, predicted]))
    hits = np.bincount(true[true == predicted], minlength=len(mentions))
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))


def class_metrics(true: Array, predicted: Array) -> dict[str, float]:
    return {"accuracy": accuracy(true, predicted), "macro_f1": macro_f1(true, predicted)}


def accuracy_by_curvature(true: Array, predicted: Array, curvature: Array) -> dict[str, float]:
    """Accuracy for nodes of negative, flat and positive curvature. An empty group is left out."""
    groups = {
        "accuracy_negative": curvature < -FLAT,
        "accuracy_flat": np.abs(curvature) <= FLAT,
        "accuracy_positive": curvature > FLAT,
    }
    return {name: accuracy(true[at], predicted[at]) for name, at in groups.items() if at.any()}

import numpy as np
import pytest
from sklearn import metrics

from hyperbranch.metrics.classes import accuracy_by_curvature, class_metrics


def test_metrics_match_scikit_learn_when_classes_are_missing_on_either_side():
    rng = np.random.default_rng(0)
    true, predicted = rng.choice([0, 1, 2, 6], 200), rng.choice([1, 2, 4], 200)
    assert class_metrics(true, predicted) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(true, predicted),
            "macro_f1": metrics.f1_score(true, predicted, average="macro"),
        }
    )


def test_curvature_groups_skip_nodes_without_edges_and_empty_groups():
    curvature = np.array([-0.5, -0.02, 0.01, -0.01, np.nan])
    groups = accuracy_by_curvature(np.zeros(5, int), np.array([0, 1, 0, 0, 1]), curvature)
    assert groups == {"accuracy_negative": 0.5, "accuracy_flat": 1.0}

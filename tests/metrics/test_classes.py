import numpy as np
import pytest

from hyperbranch.metrics.classes import accuracy_by_curvature, choose_measure, class_metrics


def test_two_classes_add_auroc_and_the_average_precision_of_the_rarer():
    second = np.array([0.9, 0.8, 0.7, 0.6, 0.2])
    found = class_metrics(np.array([1, 1, 0, 1, 0]), np.column_stack([1 - second, second]))
    expected = {"accuracy": 4 / 5, "macro_f1": (2 / 3 + 6 / 7) / 2, "balanced_accuracy": 3 / 4}
    assert found == pytest.approx(expected | {"auroc": 5 / 6, "ap": (1 + 2 / 3) / 2})


@pytest.mark.parametrize(
    ("sizes", "measure"),
    [((9, 1), "auroc"), ((4, 3, 3), "accuracy"), ((8, 1, 1), "balanced_accuracy")],
)
def test_unequal_classes_get_a_measure_that_the_majority_cannot_win(sizes, measure):
    classes = np.repeat(range(len(sizes)), sizes)
    assert choose_measure(classes, classes) == measure


@pytest.mark.slow
def test_curvature_groups_skip_nodes_without_edges_and_empty_groups():
    curvature = np.array([-0.5, -0.02, 0.01, -0.01, np.nan])
    groups = accuracy_by_curvature(np.zeros(5, int), np.array([0, 1, 0, 0, 1]), curvature)
    assert groups == {"accuracy_negative": 0.5, "accuracy_flat": 1.0}

import numpy as np
import pytest
from sklearn import metrics

from hyperbranch.metrics.links import link_metrics


@pytest.mark.parametrize("levels", [1, 4, 10_000])
def test_metrics_match_scikit_learn_with_any_number_of_ties(levels):
    rng = np.random.default_rng(levels)
    scores = rng.integers(levels, size=300) / levels
    linked = rng.random(300) < 0.2 + scores / 2
    assert link_metrics(linked, scores) == pytest.approx(
        {
            "auroc": metrics.roc_auc_score(linked, scores),
            "ap": metrics.average_precision_score(linked, scores),
        }
    )

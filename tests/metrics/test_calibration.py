import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from hyperbranch.metrics.calibration import calibration_error, reliability


def test_bins_match_scikit_learn():
    rng = np.random.default_rng(0)
    probabilities = np.append(rng.random(500) / 2, 1.0)
    happened = rng.random(501) < probabilities
    observed, predicted = calibration_curve(happened, probabilities, n_bins=10)
    bins = reliability(happened, probabilities)
    assert bins["observed"] == pytest.approx(observed)
    assert bins["predicted"] == pytest.approx(predicted)


def test_error_weighs_each_bin_by_its_count():
    bins = reliability(np.array([1, 0]), np.array([0.9, 0.5]), weights=np.array([3.0, 1.0]))
    assert calibration_error(bins) == pytest.approx((3 * 0.1 + 0.5) / 4)

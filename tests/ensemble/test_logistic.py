import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from hyperbranch.ensemble.logistic import logistic_regression


def pairs(seed, weights):
    """Correlated terms, whether each pair is linked, and its count."""
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=(len(weights), 2_000)) + rng.normal(size=2_000)
    return terms, rng.random(2_000) < expit(weights @ terms - 1), rng.uniform(0.5, 20, 2_000)


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_scikit_learn_where_no_bound_binds(seed):
    terms, linked, counts = pairs(seed, np.array([1.0, 0.5, -0.7]))
    weights, bias = logistic_regression(terms, linked, counts, np.full(3, 50.0), non_negative=2)
    oracle = LogisticRegression(C=1 / 50, tol=1e-10).fit(terms.T, linked, counts)
    np.testing.assert_allclose([*weights, bias], [*oracle.coef_[0], *oracle.intercept_], atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_a_general_solver_at_the_bounds(seed):
    terms, linked, counts = pairs(seed, np.array([1.0, -0.7, 0.5, -0.1]))

    def loss(values):
        odds = values[:4] @ terms + values[4]
        return counts @ (np.logaddexp(0, odds) - linked * odds) + values[:4] @ values[:4] / 2

    bounds = [(0, None)] * 4 + [(None, None)]
    oracle = minimize(loss, np.zeros(5), bounds=bounds, tol=1e-14).x
    weights, bias = logistic_regression(terms, linked, counts, np.ones(4))
    assert weights[1] == 0
    np.testing.assert_allclose([*weights, bias], oracle, atol=1e-3)


@pytest.mark.parametrize("count", [1.0, 1e9])
@pytest.mark.parametrize("least_linked", [-np.inf, 0, np.inf])
def test_pairs_that_are_separable_or_all_alike_are_fitted(least_linked, count):
    terms = np.tile(np.linspace(-1, 1, 100), (2, 1))
    linked = terms[0] > least_linked
    weights, bias = logistic_regression(terms, linked, np.full(100, count), np.full(2, 0.1))
    assert np.array_equal(weights @ terms + bias > 0, linked)

"""The shared operators and solvers agree with dense formulas, LAPACK and scikit-learn."""

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfTransformer

import hyperbranch as hb
from hyperbranch.numerics import spectral
from hyperbranch.numerics.operators import normalised_adjacency
from hyperbranch.numerics.ridge import conjugate_gradients, ridge_factor, ridge_inverse, solve_with
from hyperbranch.numerics.tf_idf import smooth_idf, tf_idf
from hyperbranch.selection.cases import softplus_and_slope

ROWS = np.random.default_rng(0).normal(size=(30, 8)) / 3
GRAM = ROWS @ ROWS.T


def test_normalised_adjacency_agrees_with_networkx_and_leaves_a_lone_node_empty():
    graph = nx.les_miserables_graph()
    graph.add_node("alone")
    weights = nx.to_scipy_sparse_array(graph, dtype=float)
    expected = np.diag([1] * 77 + [0]) - nx.normalized_laplacian_matrix(graph).toarray()
    np.testing.assert_allclose(normalised_adjacency(weights).toarray(), expected, atol=1e-12)
    np.testing.assert_allclose(normalised_adjacency(weights, 1, 0).sum(axis=1), [1] * 77 + [0])
    np.testing.assert_allclose(normalised_adjacency(weights, 0, 1).sum(axis=0), [1] * 77 + [0])


def test_tf_idf_agrees_with_scikit_learn():
    counts = csr_array(np.random.default_rng(0).poisson(0.3, (40, 6)).astype(np.float32))
    expected = TfidfTransformer().fit_transform(counts).toarray()
    np.testing.assert_allclose(tf_idf(counts, smooth_idf(counts)).toarray(), expected, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ridge_inverse_needs_only_the_lower_triangle_and_keeps_its_precision(dtype):
    inverse = ridge_inverse(np.tril(GRAM).astype(dtype), 0.5)
    assert inverse.dtype == dtype
    np.testing.assert_allclose(inverse, np.linalg.inv(GRAM + 0.5 * np.eye(30)), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_of_any_layout_are_solved_with_a_factor(dtype):
    factor = ridge_factor(np.asfortranarray(GRAM, dtype), 0.5)
    expected = np.linalg.solve(GRAM + 0.5 * np.eye(30), ROWS).T
    np.testing.assert_allclose(solve_with(factor, ROWS.T), expected, atol=1e-5)
    assert solve_with(factor, ROWS.T[:0]).shape == (0, 30)


def test_a_matrix_that_is_not_positive_definite_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        ridge_factor(GRAM.copy(), -1.0)


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_softplus_and_its_slope_agree_with_numpy_and_scipy(dtype, error):
    values = np.r_[0, np.outer([-1, 1], np.geomspace(1e-9, 80, 200)).ravel()].astype(dtype)
    softplus, slopes = softplus_and_slope(values)
    assert softplus.dtype == slopes.dtype == dtype
    np.testing.assert_allclose(softplus, np.logaddexp(0, values), rtol=error)
    np.testing.assert_allclose(slopes, expit(values), rtol=error)


def test_conjugate_gradients_give_each_column_its_own_ridges():
    rng = np.random.default_rng(1)
    targets, ridges = rng.normal(size=(30, 3)), rng.uniform(1, 4, (30, 3))
    targets[:, 2] = 0
    solution, fitted = conjugate_gradients(GRAM.dot, ridges, targets, 30, tolerance=1e-8)
    np.testing.assert_allclose(GRAM @ solution + ridges * solution, targets, atol=1e-6)
    np.testing.assert_allclose(fitted, GRAM @ solution, atol=1e-10)


def test_eigensolver_goes_on_until_it_agrees_with_lapack(monkeypatch):
    monkeypatch.setattr(spectral, "_TOLERANCE", 1e-4)
    graph = hb.read_graph(np.random.default_rng(0).integers(300, size=(1500, 2)).tolist())
    matrix = spectral.regularised_adjacency(graph.adjacency)
    exact = np.linalg.eigvalsh(matrix.toarray())[::-1][:10]
    converged, cut_short = (spectral.leading_eigenvectors(matrix, 10, 0, n)[0] for n in (30, 3))
    np.testing.assert_allclose(converged, exact, atol=1e-5)
    assert not np.allclose(cut_short, exact, atol=1e-5)

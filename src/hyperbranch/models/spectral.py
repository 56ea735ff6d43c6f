"""Coordinates of the nodes from the leading eigenvectors of the normalised adjacency matrix."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array, diags_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array

_SPARE = 16
_ROUNDS = 3
_DEGREE = 6

_known: WeakKeyDictionary[Graph, dict[tuple[int, int], Array]] = WeakKeyDictionary()


def spectral_coordinates(graph: Graph, dim: int, seed: int) -> Array:
    """(nodes, dim) read-only float32 rows of length 1, or 0 for a node without edges.

    The work is a fixed number of products with the adjacency matrix, so it grows with the edges.
    A graph with fewer than `dim` positive eigenvalues leaves the last columns zero.
    """
    known = _known.setdefault(graph, {})
    if (dim, seed) not in known:
        values, vectors = _leading_eigenvectors(_normalised(graph), dim, seed)
        coordinates = np.zeros((graph.n_nodes, dim), np.float32)
        coordinates[:, : len(values)] = vectors * np.where(values > 1e-6, values, 0)
        coordinates[graph.degrees == 0] = 0
        known[dim, seed] = _unit_rows(coordinates)
        known[dim, seed].flags.writeable = False
    return known[dim, seed]


def extend_coordinates(coordinates: Array, graph: Graph, nodes: Array) -> Array:
    """The rows of `nodes`. One that was appended to the graph takes its neighbours' direction."""
    fitted = len(coordinates)
    rows = coordinates[np.minimum(nodes, fitted - 1)].astype(np.float32)
    if (new := nodes >= fitted).any():
        rows[new] = _unit_rows(graph.adjacency[nodes[new]][:, :fitted] @ coordinates.astype("f"))
    return rows


def _normalised(graph: Graph) -> csr_array:
    # With plain degrees, each small component has the eigenvalue 1 and takes a column for itself.
    scale = diags_array((graph.degrees + 1.0).astype(np.float32) ** -0.5)
    return csr_array(scale @ graph.adjacency @ scale)


def _leading_eigenvectors(matrix: csr_array, count: int, seed: int) -> tuple[Array, Array]:
    """Subspace iteration under a Chebyshev filter, for a symmetric spectrum within ±1."""
    width = min(count + _SPARE, matrix.shape[0])
    basis = np.random.default_rng(seed).standard_normal((matrix.shape[0], width), np.float32)
    cut = 0.0
    for _ in range(_ROUNDS):
        basis = linalg.qr(_filtered(matrix, basis, cut), mode="economic", check_finite=False)[0]
        values, rotation = linalg.eigh(basis.T @ (matrix @ basis))
        basis = basis @ rotation
        cut = max(float(values[0]), 0.0)
    return values[::-1][:count], basis[:, ::-1][:, :count]


def _filtered(matrix: csr_array, basis: Array, cut: float) -> Array:
    """Amplify the directions whose eigenvalues lie above `cut`."""
    centre, radius = (cut - 1) / 2, (cut + 1) / 2
    previous, current = basis, (matrix @ basis - centre * basis) / radius
    for _ in range(_DEGREE - 1):
        previous, current = current, (matrix @ current - centre * current) * (2 / radius) - previous
    return current


def _unit_rows(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-20)

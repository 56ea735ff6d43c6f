"""EASE for links: each node's edges, predicted from all other nodes' edges by ridge regression.

Steck, "Embarrassingly Shallow Autoencoders for Sparse Data" (2019), with nodes as both users and
items. It inverts a matrix of items × items, so only the nodes of highest degree are items.
"""

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.numerics.ridge import ridge_inverse
from hyperbranch.runtime.compiled import kernel
from hyperbranch.runtime.hardware import limited_threads


class LinkEase:
    def __init__(self, graph: Graph, items: int, ridge: float) -> None:
        self._items = np.sort(np.argsort(-graph.degrees, kind="stable")[:items])
        self._item_of = np.full(graph.n_nodes, -1, np.int32)
        self._item_of[self._items] = np.arange(len(self._items))
        self._edges = csr_array(graph.adjacency[:, self._items])
        gram = (self._edges.T @ self._edges).astype(float).toarray(order="C")
        with limited_threads(1, "blas"):  # its sums round differently on more threads
            inverse = ridge_inverse(gram, ridge)
        weights = inverse / -np.diag(inverse)[:, None]
        np.fill_diagonal(weights, 0)
        self._weights = weights.astype(np.float32, order="C")
        """(items, items) the regression of each row's item on the others."""

    def pairs(self, pairs: Array) -> Array:
        """(pairs,) how well the second node's edges predict the first, or 0 if that is no item."""
        items = self._item_of[pairs[:, 0]]
        return _predict(self._edges.indptr, self._edges.indices, self._weights, items, pairs[:, 1])

    def rows(self, nodes: Array) -> Array:
        """(len(nodes), all nodes) the sum of both directions."""
        rows = np.zeros((len(nodes), len(self._item_of)), np.float32)
        rows[:, self._items] = self._edges[nodes] @ self._weights.T
        items = self._item_of[nodes]
        rows[items >= 0] += (self._edges @ self._weights[items[items >= 0]].T).T
        return rows


@kernel()
def _predict(indptr: Array, indices: Array, weights: Array, items: Array, nodes: Array) -> Array:
    values = np.zeros(len(items))
    for at, item in enumerate(items):
        if item >= 0:
            for other in indices[indptr[nodes[at]] : indptr[nodes[at] + 1]]:
                values[at] += weights[item, other]
    return values

"""How much say each neighbour has in a node's labels."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.graph import Graph

_strengths: WeakKeyDictionary[Graph, csr_array] = WeakKeyDictionary()


def neighbour_strengths(graph: Graph) -> csr_array:
    """(nodes, nodes) each edge's strength, or the inverse of its length, around a median of 1."""
    if graph.weights is None:
        return graph.adjacency
    if graph not in _strengths:
        strengths = 1 / graph.weights if graph.weighting == "length" else graph.weights
        _strengths[graph] = graph.matrix((strengths / np.median(strengths)).astype(np.float32))
    return _strengths[graph]

"""Smoothing rows of values over a graph."""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array


def normalised_adjacency(graph: Graph) -> csr_array:
    """D^−½ (A + I) D^−½ in float32. Strengths weigh the edges, scaled to a mean of one."""
    matrix = graph.adjacency
    if graph.weighting == "strength" and graph.weights is not None and graph.n_edges:
        matrix = graph.matrix((graph.weights / graph.weights.mean()).astype(np.float32))
    matrix = matrix + eye_array(graph.n_nodes, dtype=np.float32, format="csr")
    scale = diags_array(1 / np.sqrt(matrix.sum(axis=1)))
    return csr_array(scale @ matrix @ scale)


def diffuse(step: csr_array, values: Array, hops: int, restart: float) -> Array:
    """Personalised PageRank of each column, cut off after some hops."""
    smooth = values
    for _ in range(hops):
        smooth = step @ smooth
        smooth *= 1 - restart
        smooth += restart * values
    return smooth

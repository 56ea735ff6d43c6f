"""Cutting the longest edges, at the threshold with the best modularity."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel

_TIE = 1e-9


def best_cut(graph: Graph, lengths: Array) -> tuple[Array, float]:
    """Each node's community, numbered from the largest, and the modularity."""
    strengths = graph.weights if graph.weighting == "strength" else None
    strengths = np.ones(graph.n_edges) if strengths is None else strengths
    matrix = graph.matrix(strengths / (2 * strengths.sum()))
    order = np.argsort(lengths, kind="stable")
    scores = _modularities(
        matrix.indptr, matrix.indices, matrix.data, matrix.sum(axis=1), graph.edges[order]
    )
    rising = lengths[order]
    scores[:-1][np.diff(rising) <= _TIE * rising[1:]] = -np.inf  # equal lengths go together
    last = np.flatnonzero(scores >= scores.max() - _TIE)[-1]
    _, parts = connected_components(graph.keep_edges(lengths <= rising[last]).adjacency)
    ranks = np.argsort(np.argsort(-np.bincount(parts), kind="stable"))
    return ranks[parts], float(scores[last])


@kernel()
def _modularities(
    indptr: Array, indices: Array, shares: Array, volumes: Array, edges: Array
) -> Array:
    """The modularity of the components as each edge joins. The smaller part moves to the larger."""
    part, last = np.arange(len(volumes)), np.arange(len(volumes))
    following, slots = np.full(len(volumes), -1), np.diff(indptr)
    scores, score = np.empty(len(edges)), -(volumes * volumes).sum()
    for at in range(len(edges)):
        small, large = part[edges[at, 0]], part[edges[at, 1]]
        if small != large:
            if slots[small] > slots[large]:
                small, large = large, small
            node = small
            while node >= 0:
                for slot in range(indptr[node], indptr[node + 1]):
                    score += 2 * shares[slot] * (part[indices[slot]] == large)
                node = following[node]
            node = small
            while node >= 0:
                part[node], node = large, following[node]
            score -= 2 * volumes[small] * volumes[large]
            volumes[large] += volumes[small]
            slots[large] += slots[small]
            following[last[large]], last[large] = small, last[small]
        scores[at] = score
    return scores

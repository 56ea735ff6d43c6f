import networkx as nx
import numpy as np
import ot
import pytest
from scipy.sparse.csgraph import shortest_path

import hyperbranch as hb


@pytest.fixture
def spelt():
    """A graph from words such as "ab bc:7", where 7 is a weight."""

    def build(text, weights="ignore", nodes=None):
        rows = [(word[0], word[1], *map(float, word.split(":")[1:])) for word in text.split()]
        return hb.Graph.from_edges(rows, weights=weights, nodes=nodes)

    return build


@pytest.fixture
def hubby():
    """A random graph with triangles, leaves and hubs, whose edges have weights."""

    def build(seed, weights="ignore", nodes=40, hub_share=0.6):
        rng = np.random.default_rng(seed)
        graph = nx.powerlaw_cluster_graph(nodes, 1 + seed % 4, 0.4, seed=seed)
        for hub in rng.choice(nodes, 3):
            graph.add_edges_from((hub, x) for x in range(nodes) if rng.random() < hub_share)
        graph.add_edges_from((rng.integers(nodes), leaf) for leaf in range(nodes, nodes + 5))
        rows = [(int(u), int(v), rng.uniform(0.2, 5)) for u, v in graph.edges if u != v]
        return hb.Graph.from_edges(rows, weights=weights)

    return build


@pytest.fixture
def by_linear_programme():
    """Ollivier curvature of some of `graph.edges`, from its definition, with POT as the solver."""

    def solve(graph, alpha, edges=slice(None), solver=ot.emd2):
        weighted = graph.adjacency if graph.weights is None else graph.matrix(graph.weights)
        distances = shortest_path(weighted if graph.weighting == "length" else graph.adjacency)
        spread = (weighted if graph.weighting == "strength" else graph.adjacency).toarray()
        spread = spread.astype(float) / spread.sum(1, keepdims=True, dtype=float)
        masses = alpha * np.eye(graph.n_nodes) + (1 - alpha) * spread

        def curvature(u, v):
            a, b = np.flatnonzero(masses[u]), np.flatnonzero(masses[v])
            return 1 - solver(masses[u, a], masses[v, b], distances[np.ix_(a, b)]) / distances[u, v]

        return np.array([curvature(u, v) for u, v in graph.edges[edges]])

    return solve

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import shortest_path

import hyperbranch as hb
from hyperbranch.ricci.cut import best_cut
from hyperbranch.ricci.hyperbolicity import sampled_delta


def test_flow_follows_its_definition(hubby, by_linear_programme):
    graph = hubby(1, hub_share=0.1)
    lengths = np.ones(graph.n_edges)
    for _ in range(3):
        rows = [(*edge, length) for edge, length in zip(graph.edges, lengths, strict=True)]
        curvature = by_linear_programme(hb.Graph.from_edges(rows, weights="length"), 0.5)
        lengths = shortest_path(graph.matrix(lengths))[*graph.edges.T] * (1 - curvature / 2)
        lengths /= lengths.mean()
    assert_allclose(hb.ricci_flow(graph, steps=3)["length"], lengths[graph.listed()[1]])


@pytest.mark.parametrize("resolution", [0.5, 1, 3])
def test_cut_has_the_best_modularity_of_any_threshold(hubby, resolution):
    graph = hubby(1, hub_share=0)
    lengths = np.random.default_rng(0).integers(1, 30, graph.n_edges).astype(float)
    whole = nx.Graph(graph.edges.tolist())

    def modularity(threshold):
        kept = whole.copy()
        kept.remove_edges_from(graph.edges[lengths > threshold])
        return nx.community.modularity(whole, nx.connected_components(kept), resolution=resolution)

    best = max(map(modularity, set(lengths)))
    assert modularity(best_cut(graph, lengths, resolution)) == pytest.approx(best)


@pytest.mark.parametrize(
    "plain", [nx.balanced_tree(2, 3), nx.cycle_graph(12), nx.grid_2d_graph(4, 4)]
)
def test_delta_of_a_small_graph_is_that_of_all_quadruples(plain):
    graph = hb.Graph.from_networkx(plain)
    d = shortest_path(graph.adjacency)
    sums = [
        sorted([d[a, b] + d[c, e], d[a, c] + d[b, e], d[a, e] + d[b, c]])
        for a, b, c, e in combinations(range(graph.n_nodes), 4)
    ]
    expected = max(greatest - second for _, second, greatest in sums) / 2
    assert sampled_delta(graph, np.random.default_rng(0)) == expected

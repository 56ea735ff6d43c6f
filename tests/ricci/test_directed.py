import networkx as nx
import numpy as np
import ot
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hyperbranch as hb
from hyperbranch.ricci import adjacency, hops, transport


def random_digraph(seed):
    """It has hubs, reciprocal pairs with their own weights, and nodes with edges one way only."""
    rng, graph = np.random.default_rng(seed), nx.DiGraph(nx.scale_free_graph(40, seed=seed))
    graph.add_edges_from(rng.integers(30, size=(40 * seed, 2)).tolist())
    graph.add_edges_from([(v, u) for u, v in graph.edges if rng.random() < 0.2])
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    nx.set_edge_attributes(graph, {edge: rng.uniform(0.2, 5) for edge in graph.edges}, "weight")
    return graph


def by_definition(graph, alpha, weights):
    d = dict(nx.shortest_path_length(graph, weight="weight" if weights == "length" else None))

    def measure(node, around):
        spread = np.array([e["weight"] if weights == "strength" else 1.0 for e in around.values()])
        if not around:
            return [node], np.ones(1)
        return [node, *around], np.append(alpha, (1 - alpha) * spread / spread.sum())

    for u, v in graph.edges:
        (xs, from_u), (ys, to_v) = measure(u, graph.pred[u]), measure(v, graph.succ[v])
        costs = np.array([[d[x][y] for y in ys] for x in xs], float)
        yield 1 - ot.emd2(from_u, to_v, costs) / d[u][v]


@pytest.mark.parametrize("weights", ["ignore", "strength", "length"])
@pytest.mark.parametrize(("alpha", "table_bytes"), [(0, 1e9), (0.3, 0), (0.5, 1e9), (0.9, 0)])
def test_directed_curvature_equals_a_linear_programme(monkeypatch, alpha, table_bytes, weights):
    monkeypatch.setattr(transport, "TABLE_BYTES", table_bytes)
    monkeypatch.setattr(transport, "BLOCK_NODES", 40)
    for seed in range(3):
        graph = random_digraph(seed)
        found = hb.curvature(graph, directed=True, alpha=alpha, weights=weights)
        assert list(zip(found["source"], found["target"], strict=True)) == list(graph.edges)
        assert_allclose(found["curvature"], [*by_definition(graph, alpha, weights)], atol=1e-9)


@pytest.mark.slow
def test_bitsets_and_the_general_solver_agree_on_dense_and_sparse_networks(monkeypatch):
    plain = [nx.gnp_random_graph(8 + 3 * n, 0.8 / (1 + n % 9), n, directed=True) for n in range(30)]
    graph = nx.disjoint_union_all(plain)
    graph.add_edges_from((5, node) for node in range(6, 600))  # too many for the narrowest bitset
    monkeypatch.setattr(hops, "BITSET_BYTES", 64 * len(graph))
    by_bitsets = hb.curvature(graph, directed=True)["curvature"]
    monkeypatch.setattr(hops, "WIDTHS", ())
    assert_allclose(hb.curvature(graph, directed=True)["curvature"], by_bitsets, atol=1e-12)


def test_directed_lin_lu_yau_is_the_limit_as_alpha_nears_one():
    graph = random_digraph(1)
    found = hb.curvature(graph, directed=True, method="lin-lu-yau")["curvature"]
    assert_allclose(found, 1000 * np.array([*by_definition(graph, 0.999, "ignore")]), atol=1e-7)


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ("ab bc ca", [0.5, 0.5, 0.5]),
        ("ab bc ac", [0, 0, 0]),
        ("ab bc cd", [-0.5, -1, -0.5]),
        ("ab ba bc", [0.5, 1, -0.5]),
    ],
)
def test_small_directed_motifs_have_their_known_values(spelt, edges, expected):
    assert_allclose(hb.curvature(spelt(edges), directed=True)["curvature"], expected, atol=1e-12)


def test_node_has_the_means_of_its_incoming_and_outgoing_edges(spelt):
    found = hb.curvature(spelt("ab ba bc"), directed=True, per="node", nodes=["0"])
    expected = {
        "node": ["0", "a", "b", "c"],
        "curvature": [np.nan, 0.75, 1 / 3, -0.5],
        "incoming": [np.nan, 1, 0.5, -0.5],
        "outgoing": [np.nan, 0.5, 0.25, np.nan],
    }
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected))


def test_only_an_edge_repeated_in_one_direction_is_a_duplicate(cli, write, tmp_path):
    edges = write("edges.tsv", "a\tb\nb\ta\nb\tc\nb\tc\n")
    done = cli("curvature", edges, "--directed", "-o", tmp_path / "out.graphml")
    assert "dropped 1 row" in done.err
    written = nx.read_graphml(tmp_path / "out.graphml").edges(data="curvature")
    assert list(written) == [("a", "b", 0.5), ("b", "a", 1), ("b", "c", -0.5)]


def test_undirected_source_runs_both_ways_and_keeps_its_curvature(caplog):
    graph = nx.karate_club_graph()
    found = hb.curvature(graph, directed=True)["curvature"]
    assert_allclose(found, hb.curvature(graph)["curvature"].repeat(2), atol=1e-12)
    assert "both ways" in caplog.text


def test_threads_change_no_directed_value(monkeypatch):
    alone = hb.curvature(random_digraph(2), directed=True, jobs=1)["curvature"]
    monkeypatch.setattr(adjacency, "BLOCK_WORK", 5000)
    assert_array_equal(hb.curvature(random_digraph(2), directed=True, jobs=2)["curvature"], alone)


def test_method_without_a_directed_form_is_refused(spelt):
    with pytest.raises(hb.InputError, match="forman curvature is not defined for directed"):
        hb.curvature(spelt("ab bc"), directed=True, method="forman")

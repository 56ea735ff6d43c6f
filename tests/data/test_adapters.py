import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import hyperbranch as hb

KARATE = nx.karate_club_graph()
BUILDERS = {
    "networkx": lambda: hb.Graph.from_networkx(KARATE),
    "scipy": lambda: hb.Graph.from_scipy(nx.to_scipy_sparse_array(KARATE)),
    "pyg": lambda: hb.Graph.from_pyg(
        Data(edge_index=torch.tensor(list(KARATE.to_directed().edges)).T, num_nodes=34)
    ),
    "edges": lambda: hb.Graph.from_edges(np.array(KARATE.edges)),
    "frame": lambda: hb.read_graph(pd.DataFrame(KARATE.edges, columns=["From", "To"])),
}


@pytest.mark.parametrize("source", BUILDERS)
def test_graph_from_memory_keeps_its_edges_and_integer_ids(source):
    graph = BUILDERS[source]()
    assert set(map(frozenset, graph.to_networkx().edges)) == set(map(frozenset, KARATE.edges))
    assert hb.curvature(graph)["source"].dtype.kind == "i"


def test_directed_input_is_made_undirected_with_a_notice(caplog):
    assert hb.Graph.from_networkx(nx.DiGraph([(0, 1), (1, 0), (1, 2)])).n_edges == 2
    assert "made undirected" in caplog.text


def test_result_tables_become_attributes():
    graph = hb.Graph.from_edges([("a", "b"), ("b", "c"), ("c", "a")])
    result = graph.to_networkx(edges=hb.curvature(graph), nodes=hb.communities(graph))
    assert result.edges["a", "c"] == {"curvature": 0.75}
    assert result.nodes["b"] == {"community": 0}

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data

import hyperbranch as hb

KARATE = nx.karate_club_graph()
DATA = Data(edge_index=torch.tensor(list(KARATE.to_directed().edges)).T, num_nodes=34)
BUILDERS = {
    "networkx": lambda: hb.Graph.from_networkx(KARATE),
    "scipy": lambda: hb.Graph.from_scipy(nx.to_scipy_sparse_array(KARATE)),
    "pyg": lambda: hb.Graph.from_pyg(DATA),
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


@pytest.mark.parametrize("graph", [KARATE, nx.to_scipy_sparse_array(KARATE), DATA])
def test_graph_of_another_library_serves_wherever_a_graph_does(graph):
    assert hb.inspect(graph, shape=False).edges == 78
    assert len(hb.curvature(graph, method="forman")) == 78
    assert len(hb.read_graph(KARATE, networks=[graph]).sources) == 1
    model = hb.NodeClassifier("label-propagation").fit(graph, dict(KARATE.nodes(data="club")))
    assert model.predict([0])["class"].tolist() == ["Mr. Hi"]


def test_notices_name_keywords_and_the_function_that_takes_them(caplog):
    hb.read_graph(nx.Graph([(0, 1, {"weight": 2, "kind": "binds"})]))
    assert 'set weights="strength" or weights="length"' in caplog.text
    assert "unused edge attribute: kind" in caplog.text


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (DATA.edge_index, "looks like an edge index"),
        (nx.to_numpy_array(KARATE), "looks like a matrix"),
        (nx.to_dict_of_lists(KARATE), "has a collection for a target"),
    ],
)
def test_other_layout_in_memory_is_refused(source, problem):
    with pytest.raises(hb.InputError, match=problem):
        hb.read_graph(source)


@pytest.mark.parametrize(("value", "has_notice"), [(1.0, False), (2.0, True)])
def test_matrix_of_ones_has_no_weights_to_ignore(value, has_notice, caplog):
    hb.Graph.from_scipy(sparse.csr_array([[0, value], [value, 0]]))
    assert ("weights are ignored" in caplog.text) == has_notice


def test_a_missing_id_of_a_matrix_is_refused():
    with pytest.raises(hb.InputError, match="row 1 is missing"):
        hb.Graph.from_scipy(sparse.csr_array([[0, 1], [1, 0]]), ids=["a", None])

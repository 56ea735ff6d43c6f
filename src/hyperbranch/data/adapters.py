"""Graphs from and to the objects of other libraries."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hyperbranch.data.account import Account
from hyperbranch.data.building import EdgeRows, build_graph
from hyperbranch.data.graph import Graph
from hyperbranch.data.ids import objects
from hyperbranch.data.matching import with_features
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError

DIRECTED = "the edges are directed, and are made undirected"
MOST_DECLARED_NODES = 50_000_000


def from_edges(edges: Any, nodes: Any, features: Any, weights: str) -> Graph:
    listed = edges.tolist() if isinstance(edges, np.ndarray) else edges
    if isinstance(edges, pd.DataFrame):
        listed = edges.itertuples(index=False)
    rows = _rows("the list of edges", list(listed), () if nodes is None else nodes)
    return _finish(rows, weights, features, None if nodes is None else rows.lone)


def from_networkx(graph: Any, weight: str, features: str | None, weights: str) -> Graph:
    triples = list(graph.edges(data=weight))
    weighted = any(value is not None for *_, value in triples)
    rows = _rows("the NetworkX graph", triples if weighted else [t[:2] for t in triples], graph)
    rows.account.notes += [DIRECTED] * graph.is_directed()
    if features is None:
        return _finish(rows, weights, None, None)
    found = {node: row for node, row in graph.nodes(data=features) if row is not None}
    if not found:
        raise InputError(f"no node of the NetworkX graph has the attribute {features!r}")
    return _finish(rows, weights, [np.atleast_1d(row) for row in found.values()], objects(found))


def from_scipy(matrix: Any, ids: Any, features: Any, weights: str) -> Graph:
    entries = sparse.coo_array(matrix, copy=True)
    size = entries.shape[0]
    if entries.shape != (size, size) or size > MOST_DECLARED_NODES:
        raise InputError(
            f"an adjacency matrix is square, with up to {MOST_DECLARED_NODES:,} rows, and this one "
            f"has the shape {entries.shape}"
        )
    names = _plain(range(size) if ids is None else ids)
    if len(names) != size or len(set(names)) != size:
        raise InputError(f"the matrix has {size:,} rows, so it needs as many distinct ids")
    entries.sum_duplicates()
    entries.eliminate_zeros()
    rows = _entry_rows("the matrix", names, entries.row, entries.col, entries.data)
    return _finish(rows, weights, features, names)


def from_pyg(data: Any, weights: str) -> Graph:
    names, (sources, targets) = _plain(range(data.num_nodes)), data.edge_index.cpu().numpy()
    if len(sources) and not 0 <= data.edge_index.min() <= data.edge_index.max() < len(names):
        raise InputError(f"edge_index names a node outside 0 to {len(names) - 1}")
    values, x = (_from_tensor(getattr(data, name, None)) for name in ("edge_weight", "x"))
    return _finish(
        _entry_rows("the Data object", names, sources, targets, values), weights, x, names
    )


def to_networkx(graph: Graph, edges: pd.DataFrame | None, nodes: pd.DataFrame | None) -> Any:
    try:
        import networkx
    except ImportError:
        raise InputError("this needs NetworkX: pip install 'hyperbranch[networkx]'") from None
    result = networkx.Graph()
    result.add_nodes_from(graph.ids)
    ends, order = graph.listed()
    result.add_edges_from(graph.ids[ends].tolist())
    if graph.weights is not None:
        pairs = map(tuple, graph.ids[ends].tolist())
        weights = dict(zip(pairs, graph.weights[order].tolist(), strict=True))
        networkx.set_edge_attributes(result, weights, "weight")
    _annotate(result.edges, edges, ["source", "target"])
    _annotate(result.nodes, nodes, ["node"])
    return result


def _annotate(view: Any, table: pd.DataFrame | None, keys: list[str]) -> None:
    if table is None:
        return
    if not set(keys) <= set(table.columns) or table.duplicated(keys).any():
        raise InputError(f"a table of attributes needs one row for each {' and '.join(keys)}")
    for row in table.to_dict("records"):
        key = tuple(row.pop(name) for name in keys) if len(keys) > 1 else row.pop(keys[0])
        if key not in view:
            raise InputError(f"the table of attributes has {key!r}, which is not in the network")
        view[key].update(row)


def _rows(name: str, edges: list[Any], nodes: Any) -> EdgeRows:
    for number, edge in enumerate(edges, 1):
        if not isinstance(edge, tuple | list) or len(edge) not in (2, 3):
            raise InputError(f"{name}, edge {number}: {edge!r} is not (source, target[, weight])")
    sources, targets = (objects([edge[end] for edge in edges]) for end in (0, 1))
    if (missing := pd.isna(sources) | pd.isna(targets)).any():
        raise InputError(f"{name}, edge {missing.argmax() + 1}: an end is missing")

    def weights() -> Array:
        given = objects([edge[2] if len(edge) > 2 else None for edge in edges])
        return pd.to_numeric(given, errors="coerce").astype(float)

    account = Account("edges", name, "edges in memory", len(edges))
    weighted = any(len(edge) > 2 for edge in edges)
    return EdgeRows(
        name, sources, targets, account, _edge, weights if weighted else None, _plain(nodes)
    )


def _entry_rows(name: str, ids: Array, rows: Array, columns: Array, values: Any) -> EdgeRows:
    """Entries of a matrix. In a symmetric one, an edge's two entries count as one row."""
    filled = np.ones(len(rows)) if values is None else values.astype(float)
    matrix = sparse.csr_array((filled, (rows, columns)), shape=(len(ids), len(ids)))
    directed = bool((matrix != matrix.T).nnz)
    kept = (rows <= columns) | directed
    account = Account("edges", name, "entries in memory", int(kept.sum()))
    account.notes += [DIRECTED] * directed
    weights = None if values is None else lambda: filled[kept]
    return EdgeRows(name, ids[rows[kept]], ids[columns[kept]], account, _edge, weights, ids)


def _finish(rows: EdgeRows, weights: str, features: Any, names: Array | None) -> Graph:
    graph = build_graph(rows, weights)
    if features is not None:
        matrix = as_matrix(features)
        ids = _plain(range(matrix.shape[0])) if names is None else names
        account = Account("features", "the features", "a matrix in memory", len(ids))
        graph = with_features(graph, ids, matrix, account, lambda row: f"node {ids[row]}")
        graph = replace(graph, accounts=(*graph.accounts, account))
    for account in graph.accounts:
        account.announce()
    return graph


def as_matrix(features: Any) -> Any:
    try:
        return features if sparse.issparse(features) else np.atleast_1d(np.asarray(features))
    except ValueError:
        raise InputError("the nodes' rows of features differ in length") from None


def _from_tensor(tensor: Any) -> Any:
    return None if tensor is None else tensor.detach().cpu().to_dense().numpy()


def _plain(ids: Any) -> Array:
    return objects(ids.tolist() if hasattr(ids, "tolist") else list(ids))


def _edge(row: int) -> str:
    return f"edge {row + 1}"

"""Rows of edges from the graph objects of other libraries, and a NetworkX graph from arrays."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hyperbranch.data.building import EdgeRows
from hyperbranch.data.ends import Ends
from hyperbranch.data.ids import objects
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary
from hyperbranch.errors import InputError

MAX_DECLARED_NODES = 50_000_000


def library_rows(source: object, weight: str | None = None) -> EdgeRows | None:
    """The rows of a NetworkX graph, a SciPy matrix or a PyG `Data`, and None for anything else."""
    if sparse.issparse(source):
        return scipy_rows(source)
    # An optional library that has not been imported cannot have made the object.
    if (networkx := sys.modules.get("networkx")) and isinstance(source, networkx.Graph):
        return networkx_rows(source, weight or "weight")
    if (pyg := sys.modules.get("torch_geometric.data")) and isinstance(source, pyg.Data):
        return pyg_rows(source)
    return None


def list_rows(edges: Any, nodes: Any, features: Any) -> EdgeRows:
    listed = edges.tolist() if isinstance(edges, np.ndarray) else edges
    if isinstance(edges, pd.DataFrame):
        listed = edges.itertuples(index=False)
    rows = _tuple_rows("the list of edges", list(listed), () if nodes is None else nodes)
    return _with_features(rows, features, None if nodes is None else rows.lone)


def networkx_rows(graph: Any, weight: str = "weight", features: str | None = None) -> EdgeRows:
    triples = list(graph.edges(data=weight))
    weighted = any(value is not None for *_, value in triples)
    edges = triples if weighted else [triple[:2] for triple in triples]
    rows = _tuple_rows("the NetworkX graph", edges, graph)
    rows.directed, rows.symmetric = graph.is_directed(), not graph.is_directed()
    rows.networkx, rows.measure = (
        graph,
        "length" if weight in ("length", "distance") else "strength",
    )
    for attribute in "bipartite", "kind":
        if kinds := {node: kind for node, kind in graph.nodes(data=attribute) if kind is not None}:
            rows.kinds = objects(kinds), objects(kinds.values())
    attributes = (name for *_, values in graph.edges(data=True) for name in values)
    rows.summary.note_unused("edge attribute", (name for name in attributes if name != weight))
    if features is None:
        return rows
    found = {node: row for node, row in graph.nodes(data=features) if row is not None}
    if not found:
        raise InputError(f"no node of the NetworkX graph has the attribute {features!r}")
    return _with_features(rows, [np.atleast_1d(row) for row in found.values()], objects(found))


def scipy_rows(matrix: Any, ids: Any = None, features: Any = None) -> EdgeRows:
    entries = sparse.coo_array(matrix, copy=True)
    size = entries.shape[0]
    entries.sum_duplicates()
    entries.eliminate_zeros()
    if entries.ndim == 2 and entries.shape[1] != size and ids is None and features is None:
        summary = InputSummary("edges", "the matrix", "entries in memory", entries.nnz)
        ends = Ends.of(*map(_plain, entries.coords))
        rows = EdgeRows("the matrix", ends, summary, _edge, two_kinds=True)
        rows.weights, rows.headings = lambda: entries.data.astype(float), ("row", "column")
        return rows
    if entries.shape != (size, size) or size > MAX_DECLARED_NODES:
        raise InputError(
            f"an adjacency matrix is square, with up to {MAX_DECLARED_NODES:,} rows, and this one "
            f"has the shape {entries.shape}"
        )
    names = _plain(range(size) if ids is None else ids)
    if len(names) != size or len(set(names)) != size:
        raise InputError(f"the matrix has {size:,} rows, so it needs as many distinct ids")
    if (missing := pd.isna(names)).any():
        raise InputError(f"the id of the matrix's row {missing.argmax()} is missing. Fill it in")
    rows = _entry_rows("the matrix", names, entries.row, entries.col, entries.data)
    return _with_features(rows, features, names)


def pyg_rows(data: Any) -> EdgeRows:
    if data.edge_index is None:
        raise InputError("the Data object has no edge_index")
    names, (sources, targets) = _plain(range(data.num_nodes)), data.edge_index.cpu().numpy()
    if len(sources) and not 0 <= data.edge_index.min() <= data.edge_index.max() < len(names):
        raise InputError(f"edge_index names a node outside 0 to {len(names) - 1}")
    values, x = (_from_tensor(getattr(data, name, None)) for name in ("edge_weight", "x"))
    return _with_features(_entry_rows("the Data object", names, sources, targets, values), x, names)


def to_networkx(
    ids: Array, ends: Array, weights: Array | None, original: Any, directed: bool
) -> Any:
    """A new NetworkX graph, with the attributes of the `original` one if there is one."""
    try:
        import networkx
    except ImportError:
        raise InputError("this needs NetworkX: pip install 'hyperbranch[networkx]'") from None
    result = networkx.DiGraph() if directed else networkx.Graph()
    if original is not None:
        result.graph.update(original.graph)
        known = set(ids)
        result.add_nodes_from(item for item in original.nodes(data=True) if item[0] in known)
    pairs, merged = list(map(tuple, ids[ends].tolist())), set()
    result.add_nodes_from(ids)
    result.add_edges_from(pairs)
    if original is not None:
        listed = original.to_directed(as_view=True) if directed else original
        for source, target, attributes in listed.edges(data=True):
            if (own := result.get_edge_data(source, target)) is not None:
                merged |= {(source, target), (target, source)} if own else set()
                own.update(attributes)
    for pair, weight in zip(pairs, [] if weights is None else weights.tolist(), strict=False):
        # The user's own weight is kept, unless this edge merges several weighted edges.
        if pair in merged or "weight" not in result.edges[pair]:
            result.edges[pair]["weight"] = weight
    return result


def add_attributes(graph: Any, edges: pd.DataFrame | None, nodes: pd.DataFrame | None) -> None:
    """Set the columns of result tables on the edges and nodes of a NetworkX graph."""
    _annotate(graph.edges, edges, ["source", "target"])
    _annotate(graph.nodes, nodes, ["node"])


def _annotate(view: Any, table: pd.DataFrame | None, keys: list[str]) -> None:
    if table is None:
        return
    if not set(keys) <= set(table.columns) or table.duplicated(keys).any():
        raise InputError(f"a table of attributes needs one row for each {' and '.join(keys)}")
    for row in table.to_dict("records"):
        key = tuple(row.pop(name) for name in keys) if len(keys) > 1 else row.pop(keys[0])
        if key not in view and "against" in row and pd.isna(row.get("curvature")):
            continue  # only the other network of a comparison has it
        if key not in view:
            raise InputError(f"the table of attributes has {key!r}, which is not in the network")
        view[key].update(row)


def _tuple_rows(name: str, edges: list[Any], nodes: Any) -> EdgeRows:
    for number, edge in enumerate(edges, 1):
        if not isinstance(edge, tuple | list) or len(edge) not in (2, 3):
            raise InputError(f"{name}, edge {number}: {edge!r} is not (source, target[, weight])")
    sources, targets = (objects([edge[end] for edge in edges]) for end in (0, 1))
    if (missing := pd.isna(sources) | pd.isna(targets)).any():
        raise InputError(f"{name}, edge {missing.argmax() + 1}: an end is missing")

    def weights() -> Array:
        given = objects([edge[2] if len(edge) > 2 else None for edge in edges])
        return pd.to_numeric(given, errors="coerce").astype(float)

    summary = InputSummary("edges", name, "edges in memory", len(edges))
    weighted = any(len(edge) > 2 for edge in edges)
    ends = Ends.of(sources, targets)
    return EdgeRows(name, ends, summary, _edge, weights if weighted else None, _plain(nodes))


def _entry_rows(name: str, ids: Array, rows: Array, columns: Array, values: Any) -> EdgeRows:
    """Entries of a matrix. In a symmetric one, an edge's two entries count as one row."""
    filled = np.ones(len(rows)) if values is None else values.astype(float)
    matrix = sparse.csr_array((filled, (rows, columns)), shape=(len(ids), len(ids)))
    directed = bool((matrix != matrix.T).nnz)
    kept = (rows <= columns) | directed
    summary = InputSummary("edges", name, "entries in memory", int(kept.sum()))
    weights = None if values is None else lambda: filled[kept]
    return EdgeRows(
        name,
        Ends(ids, np.stack([rows[kept], columns[kept]])),
        summary,
        _edge,
        weights,
        ids,
        directed,
        unit_weights=bool((filled == 1).all()),
        symmetric=not directed,
    )


def _with_features(rows: EdgeRows, features: Any, ids: Array | None) -> EdgeRows:
    if features is None:
        return rows
    try:
        matrix = features if sparse.issparse(features) else np.atleast_1d(np.asarray(features))
    except ValueError:
        raise InputError("the nodes' rows of features differ in length") from None
    rows.features = ids, matrix
    return rows


def _from_tensor(tensor: Any) -> Any:
    return None if tensor is None else tensor.detach().cpu().to_dense().numpy()


def _plain(ids: Any) -> Array:
    return objects(ids.tolist() if hasattr(ids, "tolist") else list(ids))


def _edge(row: int) -> str:
    return f"edge {row + 1}"

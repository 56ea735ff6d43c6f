"""Matching the names in other inputs to the network's nodes. A doubtful name is never guessed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hyperbranch.data.account import Account, counted
from hyperbranch.data.building import with_nodes
from hyperbranch.data.graph import Graph
from hyperbranch.data.ids import AMBIGUOUS, UNKNOWN, collapse, date_notice, find, look_up
from hyperbranch.data.sources import place_rows
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError

SEVERAL = "an ambiguous name, which fits several nodes"


def find_nodes(graph: Graph, names: Array) -> Array:
    """Each name's node, as an id, then a symbol, then an alias; or UNKNOWN or AMBIGUOUS."""
    nodes = find(names, graph.ids)
    if graph.names is not None and (lost := nodes == UNKNOWN).any():
        nodes[lost] = look_up(names[lost], graph.names, np.arange(graph.n_nodes))
    if (lost := nodes == UNKNOWN).any():
        nodes[lost] = find_aliases(graph, names[lost])
    return nodes


def find_aliases(graph: Graph, names: Array) -> Array:
    if graph.aliases is None or graph.alias_nodes is None:
        return np.full(len(names), UNKNOWN)
    return np.append(graph.alias_nodes, UNKNOWN)[find(names, graph.aliases).clip(UNKNOWN)]


def admit_nodes(
    graph: Graph, names: Array, account: Account, show: Callable[[int], str]
) -> tuple[Graph, Array]:
    """The graph with a node for each name that it lacks, and each name's node or AMBIGUOUS."""
    nodes = find_nodes(graph, names)
    new = pd.unique(names[nodes == UNKNOWN])
    if account.role != "nodes" and (nodes == UNKNOWN).all():
        raise no_overlap(account.source, names, graph)
    if len(new):
        graph = with_nodes(graph, new)
        nodes = find_nodes(graph, names)
        account.notes.append(f"added {counted(len(new), 'node')} without edges, such as {new[0]}")
        account.notes += date_notice(new)
    account.sift(np.ones(len(names), bool), nodes == AMBIGUOUS, SEVERAL, show)
    return graph, nodes


def no_overlap(
    source: str, names: Array, graph: Graph, mend: str = "Give a table of both names with --aliases"
) -> InputError:
    hints = "".join(f". Also, {notice}" for notice in date_notice(names))
    return InputError(
        f"none of the ids in {source}, such as {names[0]!r}, is in the network, whose ids are like "
        f"{graph.ids[0]!r}. {mend}{hints}"
    )


def with_aliases(
    graph: Graph, owners: Array, aliases: Array, account: Account, show: Callable[[int], str]
) -> Graph:
    nodes = find(owners, graph.ids)
    if (nodes < 0).all():
        raise InputError(
            f"none of the nodes in {account.source}, such as {owners[0]!r}, is in the network, "
            f"whose ids are like {graph.ids[0]!r}. The columns of aliases are node, then alias"
        )
    kept = account.sift(np.ones(len(nodes), bool), nodes < 0, "not a node of the network", show)
    names, single = collapse(aliases[kept], nodes[kept])
    shared = np.zeros(len(nodes), bool)
    shared[kept] = single[find(aliases[kept], names)] == AMBIGUOUS
    account.sift(kept, shared, SEVERAL, show)
    if count := np.count_nonzero(single == AMBIGUOUS):
        account.notes.append(f"of {counted(len(names), 'name')}, {count:,} fit several nodes")
    return replace(graph, aliases=names, alias_nodes=single.astype(np.int32))


def with_features(
    graph: Graph, names: Array, matrix: Any, account: Account, show: Callable[[int], str]
) -> Graph:
    """The graph with a row of features for each node. A node that has none gets zeros."""
    matrix = _checked(matrix, account.source, show)
    if matrix.shape[0] != len(names):
        raise InputError(
            f"{account.source} has {matrix.shape[0]:,} rows for {counted(len(names), 'node')}"
        )
    graph, nodes = admit_nodes(graph, names, account, show)
    first = first_rows(nodes)
    again = (first != np.arange(len(nodes))) & (nodes >= 0)
    rows = np.flatnonzero(again)
    if len(clashes := rows[(matrix[rows] != matrix[first[rows]]).nonzero()[0]]):
        raise InputError(
            f"{account.source}, {show(clashes[0])} has other features in an earlier row. Keep one"
        )
    kept = np.flatnonzero(account.sift(nodes >= 0, again, "a duplicate", show))
    if lacking := graph.n_nodes - len(kept):
        example = graph.ids[np.setdiff1d(np.arange(graph.n_nodes), nodes)[0]]
        account.notes.append(f"zeros stand in for {counted(lacking, 'node')}, such as {example}")
    return replace(graph, features=place_rows(matrix[kept], nodes[kept], graph.n_nodes))


def first_rows(keys: Array) -> Array:
    """For each row, the first row that has its key."""
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first[group]


def _checked(matrix: Any, source: str, show: Callable[[int], str]) -> Any:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or 0 in matrix.shape:
        raise InputError(
            f"{source} holds {matrix.dtype} of shape {matrix.shape}, and features are a matrix of "
            "numbers with one row a node"
        )
    with np.errstate(over="ignore"):
        matrix = matrix.astype(np.float32)
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
    with np.errstate(invalid="ignore"):  # 0 times what is not finite is NaN
        bad = np.flatnonzero(matrix @ np.zeros(matrix.shape[1], np.float32))
    if len(bad):
        raise InputError(f"{source}, {show(bad[0])} has a feature that is missing or not finite")
    return matrix

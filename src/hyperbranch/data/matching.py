"""Matching the names in other inputs to the network's nodes. A doubtful name is never guessed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hyperbranch.data.features import arrange_features
from hyperbranch.data.graph import Graph, with_nodes
from hyperbranch.data.ids import (
    AMBIGUOUS,
    UNKNOWN,
    collapse,
    date_notice,
    find,
    look_up,
    no_overlap,
)
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, counted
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
    graph: Graph, names: Array, summary: InputSummary, show: Callable[[int], str]
) -> tuple[Graph, Array]:
    """The graph with a node for each name that it lacks, and each name's node or AMBIGUOUS."""
    nodes = find_nodes(graph, names)
    new = pd.unique(names[nodes == UNKNOWN])
    if summary.role != "nodes" and (nodes == UNKNOWN).all():
        raise no_overlap(summary.source, names, graph.ids)
    if len(new):
        graph = with_nodes(graph, new, summary)
        nodes = find_nodes(graph, names)
        summary.notes += date_notice(new)
    summary.drop_rows(np.ones(len(names), bool), nodes == AMBIGUOUS, SEVERAL, show)
    return graph, nodes


def with_aliases(
    graph: Graph, owners: Array, aliases: Array, summary: InputSummary, show: Callable[[int], str]
) -> Graph:
    nodes = find(owners, graph.ids)
    if (nodes < 0).all():
        raise InputError(
            f"none of the nodes in {summary.source}, such as {owners[0]!r}, is in the network, "
            f"whose ids are like {graph.ids[0]!r}. The columns of aliases are node, then alias"
        )
    kept = summary.drop_rows(
        np.ones(len(nodes), bool), nodes < 0, "not a node of the network", show
    )
    names, single = collapse(aliases[kept], nodes[kept])
    shared = np.zeros(len(nodes), bool)
    shared[kept] = single[find(aliases[kept], names)] == AMBIGUOUS
    summary.drop_rows(kept, shared, SEVERAL, show)
    if count := np.count_nonzero(single == AMBIGUOUS):
        summary.notes.append(f"of {counted(len(names), 'name')}, {count:,} fit several nodes")
    return replace(graph, aliases=names, alias_nodes=single.astype(np.int32))


def with_features(
    graph: Graph, names: Array, matrix: Any, summary: InputSummary, show: Callable[[int], str]
) -> Graph:
    """The graph with a row of features for each node. A node that has none gets zeros."""
    graph, nodes = admit_nodes(graph, names, summary, show)
    return replace(graph, features=arrange_features(matrix, nodes, graph.ids, summary, show))

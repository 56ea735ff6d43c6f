"""Curvature as a table."""

import logging
from typing import Any

import pandas as pd

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.io.read import read_graph
from hyperbranch.ricci.curvature import WEIGHTED, check_method, edge_curvature, node_curvature
from hyperbranch.runtime.parallel import Cluster

log = logging.getLogger(__name__)


def curvature(
    graph: Any,
    *,
    method: str = "ollivier",
    alpha: float = 0.5,
    per: str = "edge",
    jobs: int | None = None,
    cluster: Cluster = None,
) -> pd.DataFrame:
    """`source target curvature` in the input's order, or with per="node", `node curvature`.

    The methods are "ollivier", which is exact, "lin-lu-yau", "sinkhorn", "jaccard", "forman" and
    "balanced-forman". `alpha` is the mass that stays on a node. A node without edges has NaN.
    """
    check_method(method, alpha)
    if per not in ("edge", "node"):
        raise InputError(f"per is edge or node, and not {per!r}")
    if alpha != 0.5 and method not in WEIGHTED:
        log.warning("alpha has no part in %s curvature, and is ignored.", method)
    graph = read_graph(graph)
    values = edge_curvature(graph, method, alpha, jobs=jobs, cluster=cluster)
    if per == "node":
        return node_table(graph, curvature=node_curvature(graph, values))
    return edge_table(graph, curvature=values)


def edge_table(graph: Graph, **columns: Array) -> pd.DataFrame:
    """One row an edge, in the input's order and direction."""
    (ends, order), ids = graph.listed(), pd.Series(graph.ids).infer_objects().array
    names = {"source": ids.take(ends[:, 0]), "target": ids.take(ends[:, 1])}
    return pd.DataFrame(names | {name: values[order] for name, values in columns.items()})


def node_table(graph: Graph, **columns: Array) -> pd.DataFrame:
    return pd.DataFrame({"node": graph.ids, **columns}).infer_objects()

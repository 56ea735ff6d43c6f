"""What a report says of edges: the extremes of curvature, and each node's neighbours."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.metrics.classes import FLAT
from hyperbranch.report.contents import Curvature

_ROWS = 8
_MEMBERS = 12
_NEIGHBOURS = 10


def extremes(graph: Graph, values: Array) -> Curvature:
    """A cluster is three or more nodes that the most curved tenth of the edges holds together."""
    table = (
        pd.DataFrame(graph.edges, columns=["source", "target"]).assign(curvature=values).dropna()
    )
    tight = values >= max(table["curvature"].quantile(0.9), FLAT)
    inner = graph.keep_edges(tight)
    part = connected_components(inner.adjacency, directed=False)[1]
    means = pd.Series(values[tight]).groupby(part[inner.edges[:, 0]]).agg(["mean", "size"])
    means = means[means["size"] >= 3].nlargest(_ROWS, ["mean", "size"])["mean"]
    members = [np.flatnonzero(part == number) for number in means.index]
    clusters = {
        "members": [m[:_MEMBERS].tolist() for m in members],
        "size": list(map(len, members)),
        "curvature": means.to_numpy(),
    }
    bridges = table[table["curvature"] < -FLAT].nsmallest(_ROWS, "curvature")
    return Curvature(table["curvature"].to_numpy(), bridges, pd.DataFrame(clusters))


def neighbourhoods(estimator: Any, nodes: Array, values: Array) -> pd.DataFrame:
    """Each node's weightiest neighbours. A model has no weight for an edge that was held out."""
    graph = estimator.fitted.problem.graph
    block = graph.matrix(values)[nodes].tocoo()
    table = pd.DataFrame({"node": nodes[block.row], "neighbour": block.col, "kappa": block.data})
    learned: dict[str, Any] = next(
        filter(None, (m.model.edge_weights() for m in estimator.fitted.members)), {}
    )
    for source, matrix in learned.items():
        table[source] = (
            matrix[table["node"].to_numpy(), table["neighbour"].to_numpy()] if len(table) else []
        )
    if learned:
        table = table[table[list(learned)].sum(axis=1) > 0]
    order = table.sort_values(["node", *learned, "kappa"], ascending=False)
    return order.groupby("node").head(_NEIGHBOURS if learned else _NEIGHBOURS // 2)

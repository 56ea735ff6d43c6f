"""Ricci flow and its communities, as tables."""

import logging
from typing import Any

import pandas as pd

from hyperbranch.io.read import read_graph
from hyperbranch.ricci.cut import best_cut
from hyperbranch.ricci.flow import flow_lengths
from hyperbranch.runtime.parallel import Cluster
from hyperbranch.tasks.curvature import edge_table, node_table

log = logging.getLogger(__name__)


def ricci_flow(
    graph: Any,
    *,
    method: str = "ollivier",
    alpha: float = 0.5,
    steps: int = 20,
    step_size: float = 0.5,
    jobs: int | None = None,
    cluster: Cluster = None,
) -> pd.DataFrame:
    """`source target length curvature` after the flow. Edges between communities end up long.

    Each step sets a length to d(u,v)·(1 − step_size·κ), and rescales all to a mean of 1. Lengths
    start at 1, or at the graph's own.
    """
    graph = read_graph(graph)
    lengths, curvature = flow_lengths(graph, method, alpha, steps, step_size, jobs, cluster)
    return edge_table(graph, length=lengths, curvature=curvature)


def communities(
    graph: Any,
    *,
    method: str = "ollivier",
    alpha: float = 0.5,
    steps: int = 20,
    step_size: float = 0.5,
    jobs: int | None = None,
    cluster: Cluster = None,
) -> pd.DataFrame:
    """`node community`, numbered from the largest: what `ricci_flow`'s best cut leaves together."""
    graph = read_graph(graph)
    lengths, _ = flow_lengths(graph, method, alpha, steps, step_size, jobs, cluster)
    found, modularity = best_cut(graph, lengths)
    log.info("Communities: %s, with a modularity of %.3f.", f"{found.max() + 1:,}", modularity)
    return node_table(graph, community=found)

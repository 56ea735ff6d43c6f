"""Ricci flow (Ni et al.), which stretches the edges between communities."""

import numpy as np

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.ricci.curvature import WEIGHTED, check_method, split_weights
from hyperbranch.ricci.lengths import length_curvature
from hyperbranch.ricci.ranked import rank_nodes
from hyperbranch.runtime.parallel import Cluster
from hyperbranch.runtime.progress import track

SHORTEST = 1e-6


def flow_lengths(
    graph: Graph,
    method: str,
    alpha: float,
    steps: int,
    step_size: float,
    jobs: int | None,
    cluster: Cluster,
) -> tuple[Array, Array]:
    """The lengths after the last step, with a mean of 1, and the curvature under them."""
    check_method(method, alpha)
    if method not in WEIGHTED:
        raise InputError(f"Ricci flow changes lengths, and {method} takes none. Use ollivier")
    if steps < 0 or not 0 < step_size <= 1:
        raise InputError("steps must be 0 or more, and the step size above 0 and at most 1")
    ranked, (given, strengths) = rank_nodes(graph), split_weights(graph)
    lengths = np.ones(graph.n_edges) if given is None else given / given.mean()
    for step in track(range(steps + 1), "Ricci flow"):
        found = length_curvature(
            ranked, lengths, strengths, float(alpha), jobs, cluster, exact=method == "ollivier"
        )
        curvature, distances = ranked.in_graph_order(found).T
        if step < steps:
            lengths = distances * np.maximum(1 - step_size * curvature, SHORTEST)
            lengths = np.maximum(lengths / lengths.mean(), SHORTEST)
    return lengths, curvature

"""Edge and node curvature, by any of the methods."""

from collections.abc import Callable
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.ricci import cycles
from hyperbranch.ricci.hops import hop_curvature
from hyperbranch.ricci.lengths import length_curvature
from hyperbranch.ricci.ranked import Ranked, rank_nodes
from hyperbranch.runtime.parallel import Cluster, count_jobs

CurvatureMethod: TypeAlias = Literal[
    "ollivier", "lin-lu-yau", "sinkhorn", "jaccard", "forman", "balanced-forman"
]
WEIGHTED = ("ollivier", "sinkhorn")
"""The methods that take weights, and α."""

_remembered: WeakKeyDictionary[Graph, dict[tuple[str, float], Array]] = WeakKeyDictionary()


class _Task(NamedTuple):
    ranked: Ranked
    lengths: Array | None
    strengths: Array | None
    alpha: float
    jobs: int | None
    cluster: Cluster


def _ollivier(task: _Task) -> Array:
    if task.lengths is not None:
        return length_curvature(*task, exact=True)[:, 0]
    return hop_curvature(task.ranked, task.strengths, task.alpha, task.jobs, task.cluster)


_METHODS: dict[str, Callable[[_Task], Array]] = {
    "ollivier": _ollivier,
    "lin-lu-yau": lambda task: 2 * _ollivier(task._replace(alpha=0.5)),
    "sinkhorn": lambda task: length_curvature(*task, exact=False)[:, 0],
    "jaccard": lambda task: cycles.jaccard(task.ranked, task.jobs, task.cluster),
    "forman": lambda task: cycles.forman(task.ranked, task.jobs, task.cluster),
    "balanced-forman": lambda task: cycles.balanced_forman(task.ranked, task.jobs, task.cluster),
}


def edge_curvature(
    graph: Graph,
    method: str = "ollivier",
    alpha: float = 0.5,
    *,
    only: Array | None = None,
    jobs: int | None = None,
    cluster: Cluster = None,
) -> Array:
    """(edges,) in the order of `graph.edges`. With `only` some edges, the others get NaN."""
    check_method(method, alpha)
    if graph.weights is not None and method not in WEIGHTED:
        raise InputError(
            f"{method} curvature takes no weights. Use {' or '.join(WEIGHTED)}, or --weights ignore"
        )
    if graph.n_edges == 0:
        return np.empty(0)
    ranked = rank_nodes(graph) if only is None else rank_nodes(graph).only(only)
    task = _Task(ranked, *split_weights(graph), float(alpha), count_jobs(jobs), cluster)
    return ranked.in_graph_order(_METHODS[method](task))


def check_method(method: str, alpha: float) -> None:
    if method not in _METHODS:
        raise InputError(f"there is no curvature {method!r}. The methods are {', '.join(_METHODS)}")
    if not (isinstance(alpha, Real) and 0 <= alpha <= 1):
        raise InputError(f"alpha is the mass that stays on a node, from 0 to 1, and not {alpha!r}")


def split_weights(graph: Graph) -> tuple[Array | None, Array | None]:
    """The lengths and the strengths, of which a graph has at most one."""
    return (graph.weights, None) if graph.weighting == "length" else (None, graph.weights)


def node_curvature(graph: Graph, values: Array) -> Array:
    """(nodes,) the mean over each node's edges that have a value, or NaN where none has."""
    ends = graph.edges.ravel()
    sums, counts = (
        np.bincount(ends, np.repeat(each, 2), graph.n_nodes)
        for each in (np.nan_to_num(values), ~np.isnan(values))
    )
    return sums / np.where(counts > 0, counts, np.nan)


def cached_curvature(
    graph: Graph, method: str = "ollivier", alpha: float = 0.5, *, jobs: int | None = None
) -> Array:
    """Edge curvature, remembered for as long as the graph lives. Callers must not change it."""
    known = _remembered.setdefault(graph, {})
    if (method, alpha) not in known:
        known[method, alpha] = edge_curvature(graph, method, alpha, jobs=jobs)
    return known[method, alpha]

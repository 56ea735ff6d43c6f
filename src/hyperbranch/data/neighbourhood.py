"""A well-connected part of a large graph, on which methods can be compared quickly."""

from dataclasses import replace

import numpy as np

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array

_STEPS = 6


def neighbourhood(graph: Graph, seeds: Array, size: int, rng: np.random.Generator) -> Array:
    """The seeds and the nodes nearest to them, rising: about `size` nodes and edges in all.

    Nearness is the heat that diffuses from the seeds. Nodes drawn at random would share few edges.
    """
    heat = np.zeros(graph.n_nodes, np.float32)
    heat[seeds] = 1
    degrees = np.maximum(graph.degrees, 1).astype(np.float32)
    for _ in range(_STEPS):
        heat = (heat + graph.adjacency @ (heat / degrees)) / 2
    heat[seeds] = np.inf
    order = np.lexsort((rng.random(graph.n_nodes), -heat / np.sqrt(degrees)))
    entry = np.argsort(order)[graph.edges].max(axis=1)
    sizes = np.cumsum(1 + np.bincount(entry, minlength=graph.n_nodes))
    return np.sort(order[: max(len(seeds), int(np.searchsorted(sizes, size)))])


def subgraph(graph: Graph, nodes: Array) -> Graph:
    """The rising nodes, numbered from zero, with all the edges between them."""
    place = np.full(graph.n_nodes, -1, np.int32)
    place[nodes] = np.arange(len(nodes))
    inner = graph.keep_edges(place[graph.edges].min(axis=1) >= 0)
    return replace(
        inner,
        ids=graph.ids[nodes],
        edges=place[inner.edges],
        features=None if graph.features is None else graph.features[nodes],
        sources=tuple(source.of_nodes(nodes) for source in graph.sources),
        names=None if graph.names is None else graph.names[nodes],
        aliases=None,
        alias_nodes=None,
    )

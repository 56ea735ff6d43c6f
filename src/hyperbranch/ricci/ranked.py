"""The network as the kernels read it, and its edges in short blocks."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel
from hyperbranch.runtime.parallel import Cluster, spread
from hyperbranch.runtime.progress import track

Shared = TypeVar("Shared")

BLOCK_STEPS = 4e7
"""The estimated inner-loop steps of a block: about a tenth of a second, so Ctrl-C is prompt."""


class Ranked(NamedTuple):
    """Adjacency lists with the nodes renumbered by rising degree.

    A *slot* is a place in `neighbours`. The kernels take the edges grouped by their end of higher
    degree, so that what they learn of a hub serves all its edges. Indices are unsigned, which
    spares Numba a test for negative ones.
    """

    starts: Array
    """(nodes + 1,) each node's first slot."""
    neighbours: Array
    """(2 edges,) sorted for each node."""
    edge: Array
    """(2 edges,) each slot's index in `Graph.edges`."""
    high: Array
    """(edges,) each edge's end of higher degree, sorted."""
    slot: Array
    """(edges,) the slot of its other end, among the neighbours of `high`."""

    @property
    def degrees(self) -> Array:
        return np.diff(self.starts)

    def only(self, edges: Array) -> "Ranked":
        """The same network, with just these of `Graph.edges` to work on."""
        wanted = np.isin(self.edge[self.slot], edges)
        return self._replace(high=self.high[wanted], slot=self.slot[wanted])

    def in_graph_order(self, values: Array) -> Array:
        """The kernels' rows as `Graph.edges` lie, with NaN for edges that were left out."""
        placed = np.full((len(self.edge) // 2, *values.shape[1:]), np.nan)
        placed[self.edge[self.slot]] = values
        return placed

    def two_hops(self) -> Array:
        """For each edge, the number of walks of two steps from its lower end."""
        return self.sum_slots(self.degrees[self.neighbours])[self.neighbours[self.slot]]

    def end_degrees(self) -> tuple[Array, Array]:
        """Each edge's lower and higher degree, as floats."""
        degrees = self.degrees.astype(np.float64)
        return degrees[self.neighbours[self.slot]], degrees[self.high]

    def sum_slots(self, values: Array) -> Array:
        """(nodes,) the sum of one value a slot over each node's slots."""
        owners = np.repeat(np.arange(len(self.starts) - 1), self.degrees)
        return np.bincount(owners, values, len(self.starts) - 1)

    def shares(self, strengths: Array) -> Array:
        """(2 edges,) the part of a node's spread that each neighbour gets."""
        scaled = strengths[self.edge] / strengths.max()
        return scaled / np.repeat(self.sum_slots(scaled), self.degrees)


def rank_nodes(graph: Graph) -> Ranked:
    order = np.argsort(graph.degrees, kind="stable")
    rank = np.empty(graph.n_nodes, np.uint32)
    rank[order] = np.arange(graph.n_nodes)
    starts = np.zeros(graph.n_nodes + 1, np.uint32)
    np.cumsum(graph.degrees[order], out=starts[1:])
    neighbours, edge, unsorted = (np.empty(2 * graph.n_edges, np.uint32) for _ in range(3))
    high, slot = (np.empty(graph.n_edges, np.uint32) for _ in range(2))
    ranked = Ranked(starts, neighbours, edge, high, slot)
    _fill(ranked, rank[graph.edges.ravel()], unsorted, starts.copy(), starts.copy())
    return ranked


@kernel(_nrt=False)
def _fill(ranked: Ranked, ends: Array, unsorted: Array, first: Array, second: Array) -> None:
    """Two counting sorts: the edges' ends by node, and then again, which sorts each list."""
    for end in range(len(ends)):
        unsorted[first[ends[end]]] = end
        first[ends[end]] += 1
    count = 0
    for node in range(len(ranked.starts) - 1):
        # Only lower nodes have written to this node's list so far.
        for slot in range(ranked.starts[node], second[node]):
            ranked.high[count] = node
            ranked.slot[count] = slot
            count += 1
        for slot in range(ranked.starts[node], ranked.starts[node + 1]):
            other = ends[unsorted[slot] ^ 1]
            ranked.neighbours[second[other]] = node
            ranked.edge[second[other]] = unsorted[slot] >> 1
            second[other] += 1


def cut_blocks(steps: Array) -> list[range]:
    """Consecutive ranges whose estimated steps each come to about BLOCK_STEPS."""
    total = np.cumsum(steps)
    cuts = np.searchsorted(total, np.arange(BLOCK_STEPS, total[-1], BLOCK_STEPS))
    bounds = sorted({0, *cuts.tolist(), len(steps)})
    return [range(start, stop) for start, stop in pairwise(bounds)]


def over_blocks(
    function: Callable[[Shared, range], Array],
    shared: Shared,
    steps: Array,
    jobs: int | None,
    cluster: Cluster,
) -> Array:
    """The rows that a function gives for each block of edges, joined."""
    blocks = cut_blocks(steps)
    parts = spread(function, shared, blocks, jobs=jobs, cluster=cluster)
    return np.concatenate(list(track(parts, "Curvature", len(blocks))))

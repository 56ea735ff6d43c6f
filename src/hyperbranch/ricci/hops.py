"""Exact Ollivier curvature where distance counts hops: what the kernel needs, block by block."""

from typing import NamedTuple

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.ricci.adjacency import SortedEdges, map_blocks
from hyperbranch.ricci.hop_kernel import WHOLE, Hubs, curve_edges, workspace
from hyperbranch.runtime.compiled import kernel
from hyperbranch.runtime.parallel import Cluster

HUB_DEGREE = 256
"""Above this degree, looking a node up in a table beats walking its neighbours."""
FIRST_ROOM = 1 << 20
CACHE_ROOM = 1 << 23
"""Room, in words, past which the sets around a hub are forgotten rather than given more."""


class _Job(NamedTuple):
    edges: SortedEdges
    hubs: Hubs
    masses: Array
    alpha: float


def hop_curvature(
    edges: SortedEdges, strengths: Array | None, alpha: float, jobs: int | None, cluster: Cluster
) -> Array:
    masses = np.empty(0, np.int64)
    if strengths is not None:
        masses = np.maximum(
            np.rint(edges.adjacency.transition_probabilities(strengths) * WHOLE).astype(np.int64), 1
        )
    low, high = edges.end_degrees()
    steps = 10 + (low - 1) * (100 + high / 16)
    job = _Job(edges, _find_hubs(edges), masses, alpha)
    return map_blocks(_curve_block, job, steps, jobs, cluster)


def _curve_block(job: _Job, block: range) -> Array:
    edges, values = job.edges, np.empty(len(block))
    last = edges.v[block[-1]]
    degree = int(edges.adjacency.starts[last + 1] - edges.adjacency.starts[last])
    done, size = 0, FIRST_ROOM
    while done < len(block):
        around, flow = workspace(edges, job.hubs, degree, size)
        more = curve_edges(*job, around, flow, block.start + done, values[done:])
        done += more
        if more == 0 or size < CACHE_ROOM:
            size *= 2
    return values


def _find_hubs(edges: SortedEdges) -> Hubs:
    """Tabulate as many hubs as fit in about 16 bytes an edge."""
    nodes = len(edges.adjacency.starts) - 1
    count = min(
        int(np.sum(edges.adjacency.degrees > HUB_DEGREE)),
        64 * (len(edges.adjacency.edge) // (2 * nodes) + 1),
    )
    hubs = Hubs(nodes - count, np.zeros((nodes, 2, (count + 63) // 64), np.int64))
    _mark_reach(edges.adjacency.starts, edges.adjacency.neighbours, hubs.first, hubs.reach)
    return hubs


@kernel(_nrt=False)
def _mark_reach(starts: Array, neighbours: Array, first: int, reach: Array) -> None:
    for hub in range(len(reach) - first):
        for slot in range(starts[first + hub], starts[first + hub + 1]):
            reach[neighbours[slot], 0, hub >> 6] |= 1 << (hub & 63)
    for node in range(len(reach) if first < len(reach) else 0):
        for slot in range(starts[node], starts[node + 1]):
            for word in range(reach.shape[2]):
                reach[node, 1, word] |= reach[neighbours[slot], 0, word]

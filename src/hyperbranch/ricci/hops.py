"""Exact Ollivier curvature where distance counts hops: which kernel takes which edges."""

from typing import NamedTuple

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.ricci import bitset_kernel
from hyperbranch.ricci.adjacency import Adjacency, SortedEdges, map_blocks
from hyperbranch.ricci.hop_kernel import UNIT_MASS, Hubs, curve_edges, workspace
from hyperbranch.runtime.compiled import kernel
from hyperbranch.runtime.parallel import Cluster

WIDTHS = (512, 2048, 4096)
"""The bitsets that `bitset_kernel` is compiled for. An edge takes the narrowest that fits."""
BITSET_BYTES = 1 << 24
"""The most memory for one bitset a node. Beyond it, a block spends its time clearing them."""
LITTLE_WORK = 2e8
"""Less work than this, about a fifth of a second, is not worth compiling for a width."""
HUB_DEGREE = 256
"""Above this degree, looking a node up in a table beats walking its neighbours."""
FIRST_WORKSPACE = 1 << 20
LARGE_WORKSPACE = 1 << 23
"""The list kernel's first workspace, in words, and the size from which it grows only if it must."""


class _Job(NamedTuple):
    edges: SortedEdges
    hubs: Hubs
    masses: Array
    alpha: float


def hop_curvature(
    edges: SortedEdges, strengths: Array | None, alpha: float, jobs: int | None, cluster: Cluster
) -> Array:
    """Each edge's curvature. The bitset kernel is the faster, and takes every edge that it can."""
    degrees, values, done = edges.adjacency.degrees, np.empty(len(edges.v)), 0
    work = 10 + (degrees[edges.u] - 1) * (100 + degrees / 16)[edges.v]
    widths = _usable_widths(degrees) if strengths is None else []
    ends = np.searchsorted(degrees[edges.v], widths, "right").tolist()
    for width, end in zip(widths, ends, strict=True):
        part = slice(done, end)
        if end > done and (end == ends[-1] or work[part].sum() > LITTLE_WORK):
            job = edges.part(part), width, alpha
            values[part] = map_blocks(_bitset_block, job, work[part] / 3, jobs, cluster)
            done = part.stop
    if done < len(values):
        rest = _list_job(edges.part(slice(done, None)), strengths, alpha)
        values[done:] = map_blocks(_list_block, rest, work[done:], jobs, cluster)
    return values


def directed_hop_curvature(
    backward: Adjacency,
    forward: Adjacency,
    us: Array,
    vs: Array,
    jobs: int | None,
    cluster: Cluster,
) -> Array:
    """κ/(1 − α) for each edge u→v of an unweighted graph, which is the same for every α ≥ ½.

    The edges must be grouped by v. An edge that is too large for every bitset gets NaN.
    """
    rows, columns = backward.degrees[us], forward.degrees[vs]
    work, values = 20 + rows * (50 + columns / 32) + 5.0 * columns, np.full(len(us), np.nan)
    for width in _usable_widths(np.maximum(backward.degrees, forward.degrees)):
        if (part := np.isnan(values) & (np.maximum(rows, columns) <= width)).any():
            job = backward, forward, us[part], vs[part], width
            values[part] = map_blocks(_directed_block, job, work[part], jobs, cluster)
    return values


def _usable_widths(degrees: Array) -> list[int]:
    """The bitset kernel walks each neighbour's list, which one very large hub makes quadratic."""
    if degrees.max() > max(WIDTHS, default=0):
        return []
    return [width for width in WIDTHS if len(degrees) * width // 8 <= BITSET_BYTES]


def _directed_block(job: tuple[Adjacency, Adjacency, Array, Array, int], block: range) -> Array:
    (backward, forward, us, vs, width), part = job, slice(block.start, block.stop)
    work, values = bitset_kernel.workspace(len(forward.starts), width), np.empty(len(block))
    bitset_kernel.curve_directed_edges(backward, forward, us[part], vs[part], work, values)
    return values


def _bitset_block(job: tuple[SortedEdges, int, float], block: range) -> Array:
    (edges, width, alpha), values = job, np.empty(len(block))
    work = bitset_kernel.workspace(len(edges.adjacency.starts), width)
    bitset_kernel.curve_edges(edges, alpha, work, block.start, values)
    return values


def _list_job(edges: SortedEdges, strengths: Array | None, alpha: float) -> _Job:
    masses = np.empty(0, np.int64)
    if strengths is not None:
        chances = edges.adjacency.transition_probabilities(strengths)
        masses = np.maximum(np.rint(chances * UNIT_MASS).astype(np.int64), 1)
    return _Job(edges, _find_hubs(edges), masses, alpha)


def _list_block(job: _Job, block: range) -> Array:
    edges, values = job.edges, np.empty(len(block))
    last = edges.v[block[-1]]
    degree = int(edges.adjacency.starts[last + 1] - edges.adjacency.starts[last])
    done, size = 0, FIRST_WORKSPACE
    while done < len(block):
        around, flow = workspace(edges, job.hubs, degree, size)
        more = curve_edges(*job, around, flow, block.start + done, values[done:])
        done += more
        if more == 0 or size < LARGE_WORKSPACE:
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
    _mark_nearby_hubs(edges.adjacency.starts, edges.adjacency.neighbours, hubs.first, hubs.nearby)
    return hubs


@kernel(_nrt=False)
def _mark_nearby_hubs(starts: Array, neighbours: Array, first: int, nearby: Array) -> None:
    for hub in range(len(nearby) - first):
        for slot in range(starts[first + hub], starts[first + hub + 1]):
            nearby[neighbours[slot], 0, hub >> 6] |= 1 << (hub & 63)
    for node in range(len(nearby) if first < len(nearby) else 0):
        for slot in range(starts[node], starts[node + 1]):
            for word in range(nearby.shape[2]):
                nearby[node, 1, word] |= nearby[neighbours[slot], 0, word]

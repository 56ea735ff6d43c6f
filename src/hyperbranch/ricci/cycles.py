"""The curvatures that only count the triangles and squares on an edge."""

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.ricci.ranked import Ranked, over_blocks
from hyperbranch.runtime.compiled import kernel
from hyperbranch.runtime.parallel import Cluster


def forman(ranked: Ranked, jobs: int | None, cluster: Cluster) -> Array:
    low, high = ranked.end_degrees()
    return 4 - low - high + 3 * _triangles(ranked, jobs, cluster)


def jaccard(ranked: Ranked, jobs: int | None, cluster: Cluster) -> Array:
    """The mean of Jost and Liu's bounds on Ollivier curvature at α = 0."""
    low, high = ranked.end_degrees()
    triangles, rest = _triangles(ranked, jobs, cluster), 1 - 1 / low - 1 / high
    gap = np.maximum(rest - triangles / low, 0) + np.maximum(rest - triangles / high, 0)
    return triangles / high - gap / 2


def balanced_forman(ranked: Ranked, jobs: int | None, cluster: Cluster) -> Array:
    low, high = ranked.end_degrees()
    steps = np.where(low > 1, ranked.two_hops(), 1)
    triangles, corners, most = over_blocks(_count_block, (ranked, True), steps, jobs, cluster).T
    squares = corners / (np.maximum(most, 1) * high)
    return np.where(
        low > 1, 2 / low + (2 + 2 * triangles) / high - 2 + triangles / low + squares, 0
    )


def _triangles(ranked: Ranked, jobs: int | None, cluster: Cluster) -> Array:
    return over_blocks(_count_block, (ranked, False), ranked.end_degrees()[0], jobs, cluster)[:, 0]


def _count_block(job: tuple[Ranked, bool], block: range) -> Array:
    return _count(*job, block.start, block.stop)


@kernel()
def _count(ranked: Ranked, squares: bool, start: int, stop: int) -> Array:
    """For each edge: its triangles, the neighbours on its squares, and the most squares on one."""
    starts, neighbours = ranked.starts, ranked.neighbours
    counts = np.zeros((stop - start, 3), np.int64)
    beside = np.zeros(len(starts), np.int64)  # v + 1 for the neighbours of v
    barred, met, cycles = np.zeros((3, len(starts)), np.int64)
    for edge in range(start, stop):
        v, u, row = np.int64(ranked.high[edge]), neighbours[ranked.slot[edge]], counts[edge - start]
        if edge == start or ranked.high[edge - 1] != v:
            for y in neighbours[starts[v] : starts[v + 1]]:
                beside[y] = v + 1
        own, stamp = neighbours[starts[u] : starts[u + 1]], edge + 1
        barred[u] = stamp
        for x in own:
            barred[x] = stamp
            row[0] += beside[x] == v + 1
        for x in own[: len(own) * squares]:
            if x == v or beside[x] == v + 1:
                continue
            through = 0
            for y in neighbours[starts[x] : starts[x + 1]]:
                if beside[y] == v + 1 and barred[y] != stamp:
                    through += 1
                    cycles[y] = cycles[y] + 1 if met[y] == stamp else 1
                    row[1] += met[y] != stamp
                    row[2], met[y] = max(row[2], cycles[y]), stamp
            row[1] += through > 0
            row[2] = max(row[2], through)
    return counts

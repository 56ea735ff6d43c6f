"""Curvature where distance follows lengths: what the transport kernel needs, block by block."""

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.ricci.ranked import Ranked, cut_blocks, over_blocks
from hyperbranch.ricci.transport import Metric, curve_edges, fill_table
from hyperbranch.runtime.parallel import Cluster, spread

TABLE_NODES = 8_192
"""Up to this many nodes, half a gigabyte holds every distance that is needed, found once."""


def length_curvature(
    ranked: Ranked,
    lengths: Array | None,
    strengths: Array | None,
    alpha: float,
    jobs: int | None,
    cluster: Cluster,
    *,
    exact: bool,
) -> Array:
    """(edges, 2) each edge's curvature, and the distance between its ends over the longest edge."""
    count = len(ranked.edge) // 2
    slots = np.ones(2 * count) if lengths is None else (lengths / lengths.max())[ranked.edge]
    shares = ranked.shares(np.ones(count) if strengths is None else strengths)
    metric = Metric(ranked.starts, ranked.neighbours, slots, np.empty((0, 0)))
    low, high = ranked.end_degrees()
    steps = 10 + (low > 1) * low * high * (20 if exact else 200)
    if len(ranked.degrees) <= TABLE_NODES and cluster is None:
        metric = _tabulated(metric, ranked, jobs)
    else:
        steps += (low > 1) * low * np.minimum(count, ranked.two_hops() * high) * 10
    job = metric, ranked.high, ranked.slot, shares, alpha, exact
    return over_blocks(_curve_block, job, steps, jobs, cluster)


def _curve_block(job: tuple[Metric, Array, Array, Array, float, bool], block: range) -> Array:
    metric, high, slot, *others = job
    return curve_edges(
        metric, high[block.start : block.stop], slot[block.start : block.stop], *others
    )


def _tabulated(metric: Metric, ranked: Ranked, jobs: int | None) -> Metric:
    """No mass travels further than the longest walk of three edges from where it starts."""
    nodes = len(ranked.degrees)
    owners, radii = np.repeat(np.arange(nodes), ranked.degrees), np.zeros(nodes)
    for _ in range(3):
        np.maximum.at(radii, owners, metric.lengths + radii[metric.neighbours])
    metric = metric._replace(table=np.empty((nodes, nodes)))

    def fill(_: None, block: range) -> None:
        fill_table(metric, radii * (1 + 1e-9), block.start, block.stop)

    list(spread(fill, None, cut_blocks(np.full(nodes, 5.0 * len(owners))), jobs=jobs))
    return metric

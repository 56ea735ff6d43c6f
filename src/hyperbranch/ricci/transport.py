"""The kernel of curvature under any lengths: shortest paths, then exact or entropic transport.

Take an edge uv with deg u ≤ deg v. Mass that both ends put on one node stays there. The solvers
share this file because Numba's cache would not notice a change in another.
"""

from typing import NamedTuple

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel

SHARPNESS = 30.0
"""Sinkhorn's regulariser is an edge's greatest cost over this: 0.1 for three hops."""
_ROUNDS, _TOLERANCE = 1000, 1e-5
_DUST = 1e-15


class Metric(NamedTuple):
    starts: Array
    neighbours: Array
    lengths: Array
    """One a slot."""
    table: Array
    """(nodes, nodes) the distances within three edges, or empty."""


class Search(NamedTuple):
    distances: Array
    """(nodes,) infinite between searches."""
    reached: Array
    keys: Array
    queued: Array
    """With `keys`, a binary heap in which a node may stand several times."""


@kernel()
def _new_search(metric: Metric) -> Search:
    nodes, slots = len(metric.starts) - 1, len(metric.neighbours) + 1
    reached, queued = np.empty(nodes, np.int64), np.empty(slots, np.int64)
    return Search(np.full(nodes, np.inf), reached, np.empty(slots), queued)


@kernel(_nrt=False)
def _search(metric: Metric, search: Search, source: int, radius: float, barrier: int) -> int:
    """Dijkstra's search within a radius, never onward from `barrier`. Counts the nodes reached."""
    distances, reached, keys, queued = search
    distances[source], reached[0], keys[0], queued[0] = 0.0, source, 0.0, source
    count = size = 1
    while size:
        key, node = keys[0], queued[0]
        size -= 1
        at = 0
        while 2 * at + 1 < size:
            child = 2 * at + 1
            child += child + 1 < size and keys[child + 1] < keys[child]
            if keys[child] >= keys[size]:
                break
            keys[at], queued[at], at = keys[child], queued[child], child
        keys[at], queued[at] = keys[size], queued[size]
        if key > distances[node] or node == barrier:
            continue
        for slot in range(metric.starts[node], metric.starts[node + 1]):
            other, distance = metric.neighbours[slot], key + metric.lengths[slot]
            if distance < distances[other] and distance <= radius:
                if distances[other] == np.inf:
                    reached[count] = other
                    count += 1
                distances[other], at = distance, size
                size += 1
                while at and keys[(at - 1) >> 1] > distance:
                    parent = (at - 1) >> 1
                    keys[at], queued[at], at = keys[parent], queued[parent], parent
                keys[at], queued[at] = distance, other
    return count


@kernel(_nrt=False)
def _forget(search: Search, count: int) -> None:
    for at in range(count):
        search.distances[search.reached[at]] = np.inf


@kernel()
def fill_table(metric: Metric, radii: Array, start: int, stop: int) -> None:
    _, reached, keys, queued = _new_search(metric)
    for node in range(start, stop):
        metric.table[node] = np.inf
        _search(metric, Search(metric.table[node], reached, keys, queued), node, radii[node], -1)


@kernel()
def curve_edges(
    metric: Metric, high: Array, slots: Array, shares: Array, alpha: float, exact: bool
) -> Array:
    """(edges, 2) the curvature, and the distance between the ends."""
    starts, neighbours = metric.starts, metric.neighbours
    out, search = np.empty((len(high), 2)), _new_search(metric)
    balance = np.zeros(len(starts))
    from_v, mean = np.empty(len(starts)), 0.0
    for edge in range(len(high)):
        v, slot = np.int64(high[edge]), np.int64(slots[edge])
        u, around = np.int64(neighbours[slot]), neighbours[starts[v] : starts[v + 1]]
        if edge == 0 or high[edge - 1] != v:
            radius = metric.lengths[starts[v] : starts[v + 1]].max()
            count, mean, from_v[v] = _search(metric, search, v, radius, -1), 0.0, 0.0
            for at, y in enumerate(around):
                from_v[y] = search.distances[y]
                mean += shares[starts[v] + at] * from_v[y]
            _forget(search, count)
        apart = from_v[u]
        if starts[u + 1] - starts[u] == 1:  # all that leaves or enters a leaf passes through v
            back = (1 - alpha) * shares[slot]
            cost = (abs(alpha - back) - back) * apart + (1 - alpha) * mean
        else:
            balance[u], balance[v] = alpha, -alpha
            for at in range(starts[u], starts[u + 1]):
                balance[neighbours[at]] += (1 - alpha) * shares[at]
            for at in range(starts[v], starts[v + 1]):
                balance[neighbours[at]] -= (1 - alpha) * shares[at]
            sinks, room, sources, supply = _take_masses(metric, u, v, balance)
            costs = _costs(metric, search, u, v, sources, sinks, from_v)
            if costs.size == 0:
                cost = 0.0
            else:
                cost = _cheapest(costs, supply, room) if exact else _entropic(costs, supply, room)
        out[edge, 0], out[edge, 1] = 1 - cost / apart, apart
    return out


@kernel()
def _take_masses(
    metric: Metric, u: int, v: int, balance: Array
) -> tuple[Array, Array, Array, Array]:
    """The nodes where u has more, and where v has, each with its mass. Zeroes `balance`.

    Mass is moved from v's side to u's, since the exact solver likes few sinks.
    """
    starts, neighbours = metric.starts, metric.neighbours
    size = np.int64(starts[v + 1] - starts[v]) + 1
    nodes, masses = np.empty((2, size), np.int64), np.empty((2, size))
    counts = np.zeros(2, np.int64)
    for end in (u, v):
        for node in neighbours[starts[end] : starts[end + 1]]:
            if abs(balance[node]) > _DUST:
                side = int(balance[node] < 0)
                nodes[side, counts[side]], masses[side, counts[side]] = node, abs(balance[node])
                counts[side] += 1
            balance[node] = 0
    near, far = counts
    return nodes[0, :near], masses[0, :near], nodes[1, :far], masses[1, :far]


@kernel()
def _costs(
    metric: Metric, search: Search, u: int, v: int, sources: Array, sinks: Array, from_v: Array
) -> Array:
    """(sources, sinks). A search need only find the paths that beat the one through v."""
    costs = np.empty((len(sources), len(sinks)))
    farthest = 0.0
    for y in sources:
        farthest = max(farthest, from_v[y])
    first, last = metric.starts[u], metric.starts[u + 1]
    for column, x in enumerate(sinks):
        if len(metric.table):
            for row, y in enumerate(sources):
                costs[row, column] = metric.table[x, y]
            continue
        to_v = from_v[u]
        for slot in range(first, last):
            to_v += metric.lengths[slot] * (metric.neighbours[slot] == x)
        count = _search(metric, search, x, to_v + farthest, v)
        to_v = min(to_v, search.distances[v])
        for row, y in enumerate(sources):
            costs[row, column] = min(search.distances[y], to_v + from_v[y])
        _forget(search, count)
    return costs


@kernel()
def _cheapest(costs: Array, supply: Array, room: Array) -> float:
    """The least cost of transport, by successive shortest paths under the sinks' prices."""
    rows, columns = costs.shape
    flows, prices = np.zeros((columns, rows)), np.zeros(columns)
    distances, settled = np.empty(columns), np.empty(columns, np.bool_)
    by_row, by_column = np.empty(columns, np.int64), np.empty(columns, np.int64)
    scanned, visit = np.zeros(rows, np.int64), 0
    for source in range(rows):
        while supply[source] > _DUST:
            visit += 1
            scanned[source] = visit
            for column in range(columns):
                distances[column] = costs[source, column] + prices[column]
                settled[column], by_row[column], by_column[column] = False, source, -1
            end = _nearest(distances, settled, room)
            while end >= 0 and room[end] <= _DUST:
                settled[end] = True
                for row in range(source):
                    if flows[end, row] > 0 and scanned[row] != visit:
                        scanned[row], offset = visit, distances[end] - costs[row, end] - prices[end]
                        for column in range(columns):
                            distance = offset + costs[row, column] + prices[column]
                            if distance < distances[column] and not settled[column]:
                                distances[column] = distance
                                by_row[column], by_column[column] = row, end
                end = _nearest(distances, settled, room)
            if end < 0:  # rounding left a speck of supply with nowhere to go
                break
            for column in range(columns):
                prices[column] += settled[column] * (distances[end] - distances[column])
            amount, column = min(supply[source], room[end]), end
            while by_column[column] >= 0:
                amount, column = (
                    min(amount, flows[by_column[column], by_row[column]]),
                    by_column[column],
                )
            supply[source] -= amount
            room[end] -= amount
            while end >= 0:
                flows[end, by_row[end]] += amount
                if by_column[end] >= 0:
                    flows[by_column[end], by_row[end]] -= amount
                end = by_column[end]
    total = 0.0
    for row in range(rows):
        for column in range(columns):
            total += flows[column, row] * costs[row, column]
    return total


@kernel(inline="always")
def _nearest(distances: Array, settled: Array, room: Array) -> int:
    """The nearest unsettled column, or −1. Among equals, one with room ends the search."""
    best, least = -1, np.inf
    for column in range(len(distances)):
        distance = distances[column]
        if not settled[column] and (
            distance < least or (distance == least and room[column] > _DUST)
        ):
            best, least = column, distance
    return best


@kernel(fastmath={"reassoc", "contract"})
def _entropic(costs: Array, supply: Array, room: Array) -> float:
    """The cost of Sinkhorn's plan."""
    rows, columns = costs.shape
    gibbs, scale = np.empty((columns, rows)), -SHARPNESS / costs.max()
    for row in range(rows):
        for column in range(columns):
            gibbs[column, row] = np.exp(scale * costs[row, column])
    left, right, sums = supply.copy(), np.empty(columns), np.empty(rows)
    for _ in range(_ROUNDS):
        sums[:] = 0
        for column in range(columns):
            total = 0.0
            for row in range(rows):
                total += gibbs[column, row] * left[row]
            right[column] = factor = room[column] / total
            for row in range(rows):
                sums[row] += gibbs[column, row] * factor
        error = 0.0
        for row in range(rows):
            error += abs(sums[row] * left[row] - supply[row])
            left[row] = supply[row] / sums[row]
        if error < _TOLERANCE:
            break
    cost = 0.0
    for row in range(rows):
        for column in range(columns):
            cost += left[row] * gibbs[column, row] * right[column] * costs[row, column]
    return cost

"""The kernel of Ollivier curvature under any distances: one transport problem an edge.

The solvers share this file because Numba's cache would not notice a change in another.
"""

from typing import NamedTuple

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel

_INVERSE_REGULARISATION = 30.0
"""Sinkhorn's regulariser is an edge's greatest cost over this: 0.1 for three hops."""
_SINKHORN_ITERATIONS, _SINKHORN_TOLERANCE = 1000, 1e-5
_NEGLIGIBLE = 1e-15
"""A mass this small is rounding error."""
_TIE = 2e-15
"""Costs that differ by this fraction are equal sums, rounded in another order."""

inner = kernel(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Walk(NamedTuple):
    """Where a random walk steps from each node, in compressed sparse row form."""

    starts: Array
    neighbours: Array
    probabilities: Array


class Distances(NamedTuple):
    """d(x, y) is table[row_of[x], column_of[y]]."""

    table: Array
    row_of: Array
    column_of: Array


COLUMN = np.dtype(
    [(name, "f8") for name in ("demand", "settled_at")]
    + [(name, "i8") for name in ("n_senders", "previous", "arrival")]
)
"""On a shortest path to a column, the row `arrival` moves to it from the column `previous`."""


class Workspace(NamedTuple):
    """Memory for one transport problem at a time. Its matrices are flat, to be shaped for each."""

    balance: Array
    """(nodes,) mᵤ − mᵥ, and zero between edges."""
    indices: Array
    """(2, size) where the nodes with a surplus, and those with a deficit, lie in the table."""
    masses: Array
    costs: Array
    flows: Array
    senders: Array
    move_costs: Array
    movers: Array
    columns: Array
    vectors: Array
    integers: Array


def workspace(nodes: int, sizes_u: Array, sizes_v: Array) -> Workspace:
    """For edges whose two measures cover so many nodes."""
    size = int(max(sizes_u.max(), sizes_v.max())) + 1
    cells = int(((sizes_u + 1.0) * (sizes_v + 1.0)).max())
    return Workspace(
        np.zeros(nodes),
        np.empty((2, size), np.uint32),
        np.empty((2, size)),
        *(np.empty(cells, kind) for kind in (float, float, np.uint32, float, np.uint32)),
        np.empty(size, COLUMN),
        np.empty((4, size)),
        np.empty((2, size), np.uint32),
    )


class _Plan(NamedTuple):
    """A partial transport plan, with the cheapest way to move mass from one column to another."""

    costs: Array
    """(rows, columns)"""
    columns: Array
    prices: Array
    flows: Array
    """(columns, rows + 1). The extra row never has flow."""
    senders: Array
    """(columns, rows) the rows that send mass to each column, as far as its `n_senders`."""
    move_costs: Array
    """(columns, columns) the least change in cost when a sender moves from one to the other."""
    movers: Array
    """(columns, columns) that sender. Once it has left, the cost is only a lower bound."""


@kernel(_nrt=False)
def curve_edges(
    backward: Walk,
    forward: Walk,
    distances: Distances,
    us: Array,
    vs: Array,
    alpha: float,
    exact: bool,
    work: Workspace,
    out: Array,
) -> None:
    """Write κ(u, v) and d(u, v). mᵤ spreads along `backward`, and mᵥ along `forward`."""
    (table, row_of, column_of), indices, masses = distances, work.indices, work.masses
    for edge in range(len(us)):
        u, v = us[edge], vs[edge]
        _add_measure(backward, u, alpha, 1.0, work.balance)
        _add_measure(forward, v, alpha, -1.0, work.balance)
        n_from = _take_excess(backward, u, 1.0, work.balance, row_of, indices[0], masses[0])
        n_to = _take_excess(forward, v, -1.0, work.balance, column_of, indices[1], masses[1])
        transposed = not exact or n_from <= n_to  # the exact solver wants few columns
        rows, columns = (n_to, n_from) if transposed else (n_from, n_to)
        x_step, y_step = (1, columns) if transposed else (columns, 1)
        for x in range(n_from):
            from_x = table[indices[0, x]]
            for y in range(n_to):
                work.costs[np.uint64(x * x_step + y * y_step)] = from_x[indices[1, y]]
        costs = work.costs[: rows * columns].reshape((rows, columns))
        supply, demand, cost = masses[int(transposed)], masses[1 - int(transposed)], 0.0
        if rows and columns and exact:
            cost = _least_cost(costs, supply, demand, work)
        elif rows and columns:
            cost = _sinkhorn_cost(costs, supply, demand, work)
        out[edge, 1] = table[row_of[u], column_of[v]]
        out[edge, 0] = 1 - cost / out[edge, 1]


@inner
def _add_measure(walk: Walk, node: int, alpha: float, sign: float, balance: Array) -> None:
    """Add ±m: α on the node, and the rest on its neighbours. Without any, it keeps all."""
    first, last = walk.starts[node], walk.starts[node + 1]
    balance[node] += sign * (alpha if last > first else 1.0)
    for slot in range(first, last):
        balance[walk.neighbours[slot]] += sign * (1 - alpha) * walk.probabilities[slot]


@inner
def _take_excess(
    walk: Walk, end: int, sign: float, balance: Array, index_of: Array, nodes: Array, masses: Array
) -> int:
    """List the nodes where this end's measure is the greater, the end last, and zero their balance.

    Mass that both measures put on one node stays there. Returns the length of the list.
    """
    count, last = 0, np.int64(walk.starts[end + 1])
    for slot in range(walk.starts[end], last + 1):
        node = walk.neighbours[slot] if slot < last else end
        excess = sign * balance[node]
        if excess > 0:
            nodes[count], masses[count], balance[node] = index_of[node], excess, 0.0
            count += excess > _NEGLIGIBLE
    return count


@inner
def _least_cost(costs: Array, supply: Array, demand: Array, work: Workspace) -> float:
    """The least cost of transport, by successive shortest paths.

    A row sends its mass to the column of least cost plus price. If that one is full, Dijkstra's
    search over the columns alone finds the cheapest chain of moves that makes space, and raises the
    prices of the full columns on the way.

    Any first prices give the same cost. These leave the last row, the edge's own end, indifferent
    between the columns. The other rows then prefer the path through the edge unless they have a
    shortcut, so that most need no search.
    """
    n_rows, n_columns = costs.shape
    plan = _Plan(
        costs,
        work.columns,
        work.vectors[0],
        work.flows[: n_columns * (n_rows + 1)].reshape((n_columns, n_rows + 1)),
        work.senders[: n_columns * n_rows].reshape((n_columns, n_rows)),
        work.move_costs[: n_columns * n_columns].reshape((n_columns, n_columns)),
        work.movers[: n_columns * n_columns].reshape((n_columns, n_columns)),
    )
    for cell in range(n_columns * (n_rows + 1)):
        work.flows[cell] = 0.0
    for cell in range(n_columns * n_columns):
        work.move_costs[cell], work.movers[cell] = -np.inf, n_rows
    distance, handicap, tie, total = work.vectors[1], work.vectors[2], 0.0, 0.0
    for at in range(n_columns):
        plan.columns[at].demand, plan.columns[at].n_senders = demand[at], 0
        plan.prices[at] = -costs[n_rows - 1, at]
        tie = max(tie, _TIE * costs[n_rows - 1, at])
    # Ties go to the last column, the edge's other end, and then to any that is not full.
    for at in range(n_columns):
        handicap[at] = tie if at < n_columns - 1 else 0.0
    _sort_rows(costs, plan.prices, work.vectors[3], work.integers[0], work.integers[1])
    for row in work.integers[0][:n_rows]:
        left = supply[row]
        while left > _NEGLIGIBLE:
            end = _search(plan, row, tie, distance, handicap, work.integers[1])
            if end < 0:  # rounding left a trace of supply with nowhere to go
                break
            amount = min(left, plan.columns[end].demand, _path_capacity(plan, end))
            left -= amount
            total += amount * _augment(plan, end, amount)
            plan.columns[end].demand -= amount
            if plan.columns[end].demand <= _NEGLIGIBLE:
                handicap[end] = 2 * tie
    return total


@inner
def _sort_rows(costs: Array, prices: Array, gains: Array, order: Array, counts: Array) -> None:
    """Order the rows by falling gain over the last column, roughly. The last row stays last.

    Rows that come in this order seldom displace earlier ones. It is a counting sort.
    """
    (rows, columns), greatest = costs.shape, 1e-300
    counts[rows] = 0
    for row in range(rows):
        least = np.inf
        for at in range(columns):
            least = min(least, costs[row, at] + prices[at])
        gains[row], counts[row] = costs[row, columns - 1] + prices[columns - 1] - least, 0
        greatest = max(greatest, gains[row])
    for row in range(rows):
        gains[row] = (1 - gains[row] / greatest) * (rows - 1)
        counts[int(gains[row]) + 1] += 1
    for row in range(rows):
        counts[row + 1] += counts[row]
    for row in range(rows):
        order[counts[int(gains[row])]] = row
        counts[int(gains[row])] += 1


@inlined
def _search(
    plan: _Plan, row: int, tie: float, distance: Array, handicap: Array, settled: Array
) -> int:
    """The nearest column with demand left, or −1. Raises the prices of the nearer, full ones."""
    columns, prices, n_columns = plan.columns, plan.prices, plan.costs.shape[1]
    nearest, least, n_settled = -1, np.inf, 0
    for at in range(n_columns):
        distance[at] = plan.costs[row, at] + prices[at]
        columns[at].previous, columns[at].arrival = -1, row
        if distance[at] + handicap[at] < least:
            nearest, least = at, distance[at] + handicap[at]
    while nearest >= 0 and columns[nearest].demand <= _NEGLIGIBLE:
        full, offset = np.uint64(nearest), distance[nearest] - prices[nearest]
        columns[full].settled_at, settled[n_settled] = distance[full], full
        distance[full] = np.nan  # which fails every comparison below
        nearest, least, n_settled = -1, np.inf, n_settled + 1
        move_costs, movers = plan.move_costs[full], plan.movers[full]
        for at in range(n_columns):
            bound = distance[at] - prices[at] - (offset + tie)
            if move_costs[at] < bound:
                if plan.flows[full, movers[at]] == 0:
                    _find_mover(plan, full, at)
                if move_costs[at] < bound:
                    distance[at] = offset + move_costs[at] + prices[at]
                    columns[at].previous, columns[at].arrival = full, movers[at]
            if distance[at] + handicap[at] < least:
                nearest, least = at, distance[at] + handicap[at]
    for full in settled[:n_settled]:
        prices[full] += distance[nearest] - columns[full].settled_at
    return nearest


@inlined
def _find_mover(plan: _Plan, column: int, other: int) -> None:
    least, mover = np.inf, np.uint32(len(plan.costs))
    for index in range(plan.columns[column].n_senders):
        row = plan.senders[column, index]
        change = plan.costs[row, other] - plan.costs[row, column]
        if change < least:
            least, mover = change, row
    plan.move_costs[column, other], plan.movers[column, other] = least, mover


@inlined
def _path_capacity(plan: _Plan, end: int) -> float:
    """The most that can move along the path to a column.

    Rounding can make a row move twice on a path. Its moves are joined first, as the trace of mass
    between them could otherwise limit one path after another, without end.
    """
    capacity = np.inf
    while end >= 0:
        column = plan.columns[end]
        earlier = column.previous
        while earlier >= 0:
            if plan.columns[earlier].arrival == column.arrival:
                column.previous = plan.columns[earlier].previous
            earlier = plan.columns[earlier].previous
        end = column.previous
        if end >= 0:
            capacity = min(capacity, plan.flows[end, column.arrival])
    return capacity


@inlined
def _augment(plan: _Plan, end: int, amount: float) -> float:
    """Move an amount along the path to a column. Returns the path's cost."""
    costs, flows, cost = plan.costs, plan.flows, 0.0
    while end >= 0:
        column = plan.columns[end]
        row, origin = np.uint64(column.arrival), column.previous
        if flows[end, row] == 0:
            plan.senders[end, column.n_senders] = row
            column.n_senders += 1
            # Only a full column has been searched from, and so has movers to keep current.
            for at in range(costs.shape[1] if column.demand <= _NEGLIGIBLE else 0):
                change = costs[row, at] - costs[row, end]
                if change < plan.move_costs[end, at]:
                    plan.move_costs[end, at], plan.movers[end, at] = change, row
        flows[end, row] += amount
        cost += costs[row, end]
        if origin >= 0:
            cost -= costs[row, origin]
            flows[origin, row] -= amount
            if flows[origin, row] <= _NEGLIGIBLE:
                flows[origin, row] = 0.0
                plan.columns[origin].n_senders -= 1
                index = last = plan.columns[origin].n_senders
                while plan.senders[origin, index] != row:
                    index -= 1
                plan.senders[origin, index] = plan.senders[origin, last]
        end = origin
    return cost


@kernel(_nrt=False, no_cpython_wrapper=True, fastmath={"reassoc", "contract"})
def _sinkhorn_cost(costs: Array, supply: Array, demand: Array, work: Workspace) -> float:
    """The cost of the plan that Sinkhorn's iterations find for entropic transport (Cuturi)."""
    (rows, columns), greatest = costs.shape, 0.0
    for cell in range(rows * columns):
        greatest = max(greatest, work.costs[cell])
    gibbs, scale = (
        work.flows[: columns * rows].reshape((columns, rows)),
        -_INVERSE_REGULARISATION / greatest,
    )
    left, right, sums = work.vectors[0], work.vectors[1], work.vectors[2]
    for row in range(rows):
        left[row], sums[row] = supply[row], 0.0
        for column in range(columns):
            gibbs[column, row] = np.exp(scale * costs[row, column])
    for _ in range(_SINKHORN_ITERATIONS):
        for column in range(columns):
            total = 0.0
            for row in range(rows):
                total += gibbs[column, row] * left[row]
            right[column] = factor = demand[column] / total
            for row in range(rows):
                sums[row] += gibbs[column, row] * factor
        error = 0.0
        for row in range(rows):
            error += abs(sums[row] * left[row] - supply[row])
            left[row], sums[row] = supply[row] / sums[row], 0.0
        if error < _SINKHORN_TOLERANCE:
            break
    cost = 0.0
    for row in range(rows):
        for column in range(columns):
            cost += left[row] * gibbs[column, row] * right[column] * costs[row, column]
    return cost

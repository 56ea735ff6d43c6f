"""The kernel of exact Ollivier curvature where distance counts hops: two maximum flows an edge.

Take an edge uv with deg u ≤ deg v. Its *rows* are u's other neighbours, which supply mass, and its
*columns* are v's, which take it. In the dual of the transport problem, fix f(u) − f(v) = 1. Then
u and v drop out: each unit of mass may travel through them, and gains 2 by a square x–y instead,
and 1 by a pentagon x–z–y, or by an edge to or from a common neighbour. The greatest total gain is
the sum of two maximum flows (Kao, Lam, Sung and Ting's decomposition of weighted matching): one
over the pairs that gain 2, and one over what is left of the gains after its minimum cover.
The other two values of f(u) − f(v) matter only for small α, and cost one more flow.

A set of columns is a list of its non-zero 64-bit words, which suits hubs of any degree. Where
spreads are even and hubs moderate, `bitset_kernel` is faster. Integer masses keep flows exact.
Nothing here allocates: a function whose workspace is full returns OVERFLOW, and the caller retries.
The maximum flow shares this file because Numba's cache would not notice a change in another.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from hyperbranch.data.stored import Array
from hyperbranch.ricci.adjacency import SortedEdges
from hyperbranch.runtime.compiled import kernel, prefetch

OVERFLOW = -1
UNIT_MASS = 1 << 58
"""The integer that stands for a mass of 1 when the spread follows strengths."""

inner = kernel(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _record(wide: str, narrow: str = "") -> np.dtype[np.void]:
    fields = [(name, "i8") for name in wide.split()] + [(name, "u4") for name in narrow.split()]
    return np.dtype(fields, align=True)


PIECE = _record("bits", "word")
"""One word of a set of columns."""
VISIT = _record("", "node column near near_end far far_end")
"""A node near v: its column + 1 or 0, and where its sets of columns one and two hops away lie."""
ENTRY = _record("adjacent bits ahead", "word")
"""A piece of a row: the columns one hop away, those in this flow, and those at the next level."""
ROW = _record("supply left level", "node column start end spare cursor arc covered")
COLUMN = _record("capacity", "arc")
WORD = _record("closed common first_cover peeled full seen gathered")
"""Flags of 64 columns. Closed ones take no mass, and peeled or seen ones are in the cover."""
ARC = _record("amount", "row column next")


class Hubs(NamedTuple):
    """The nodes of highest degree, whose neighbours are too many to walk for every edge."""

    first: int
    nearby: Array
    """(nodes, 2, words) the hubs within one hop of each node, and within two, as bits."""


class Neighbourhood(NamedTuple):
    """What is known around the current v. It serves all of v's edges."""

    visit_of: Array
    """(nodes,) each visited node's index in `visits`. Index 0 stands for all other nodes."""
    is_visited: Array
    """A bit for each node. Most look-ups end here, in an array small enough for the cache."""
    visits: Array
    pieces: Array
    used: Array
    """(2,) how much of `visits` and `pieces` is in use."""


class Flow(NamedTuple):
    """One edge's bipartite network. Arc 0 ends a column's list of arcs."""

    rows: Array
    entries: Array
    columns: Array
    words: Array
    arcs: Array
    order: Array
    """The rows that take part in the current flow."""
    queue: Array


def workspace(edges: SortedEdges, hubs: Hubs, degree: int, size: int) -> tuple[Neighbourhood, Flow]:
    """Zeroed memory for edges whose ends have at most this degree. Untouched pages cost nothing."""
    nodes = len(edges.adjacency.starts)
    words = degree // 64 + 1 + hubs.nearby.shape[2]
    around = Neighbourhood(
        np.empty(nodes, np.uint32),
        np.zeros(nodes // 64 + 1, np.int64),
        np.empty(nodes, VISIT),
        np.empty(size, PIECE),
        np.ones(2, np.int64),
    )
    around.visits[0] = 0
    flow = Flow(
        np.empty(degree, ROW),
        np.empty(size, ENTRY),
        np.zeros(64 * words, COLUMN),
        np.zeros(words, WORD),
        np.empty(size + 128 * words, ARC),
        np.empty(degree, np.uint32),
        np.empty(degree + words, np.uint32),
    )
    return around, flow


@intrinsic
def _count_bits(_context: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, values: builder.ctpop(values[0])


@kernel(_nrt=False)
def curve_edges(
    edges: SortedEdges,
    hubs: Hubs,
    masses: Array,
    alpha: float,
    around: Neighbourhood,
    flow: Flow,
    start: int,
    out: Array,
) -> int:
    """Write the curvature of the edges from `start` on. Returns how many fitted the workspace.

    `masses` has each slot's share of UNIT_MASS, or is empty for an even spread.
    """
    starts, even, centre, base = edges.adjacency.starts, len(masses) == 0, -1, np.int64(0)
    for done in range(len(out)):
        v, slot = np.int64(edges.v[start + done]), np.int64(edges.slot[start + done])
        u = np.int64(edges.adjacency.neighbours[slot])
        low, high = np.int64(starts[u + 1] - starts[u]), np.int64(starts[v + 1] - starts[v])
        whole, back = (low * high, low) if even else (UNIT_MASS, masses[slot])
        if low == 1:
            out[done] = 2 * min(alpha, (1 - alpha) * back / whole)
            continue
        _fetch_ahead(edges, hubs, start + done)
        if v != centre:
            centre, base = v, _index_columns(edges, hubs, masses, around, flow.columns, v)
            if base == OVERFLOW:
                return done
        unit = low if even else 0
        count, own, surplus, shared, deficit = _list_rows(edges, masses, around, flow, u, v, unit)
        # κ is linear in α from this point up (Bourne, Cushing, Liu, Münch and Peyerimhoff).
        linear = alpha >= 0.5 or (even and alpha * (high + 1) >= 1)
        gain, level_gain = _gains(edges, hubs, around, flow, v, base, count, unit, linear)
        if gain == OVERFLOW:
            return done
        _unlist_rows(around, flow, u, count)
        lacking = whole - back - shared
        out[done] = (1 - alpha) * ((whole + back - 2 * own - surplus - lacking + gain) / whole)
        if not linear:
            level = 1 - (1 - alpha) * ((own + surplus + deficit + lacking - level_gain) / whole)
            backward = 1 + alpha - (1 - alpha) * ((back + deficit + lacking) / whole)
            out[done] = min(out[done], level, backward)
    return len(out)


@inner
def _fetch_ahead(edges: SortedEdges, hubs: Hubs, edge: int) -> None:
    """Fetch what the next edges will read. Each address depends on what the step before fetched."""
    starts, neighbours, last = edges.adjacency.starts, edges.adjacency.neighbours, len(edges.v) - 1
    prefetch(starts, neighbours[edges.slot[min(edge + 4, last)]])
    prefetch(neighbours, starts[neighbours[edges.slot[min(edge + 3, last)]]])
    u = neighbours[edges.slot[min(edge + 2, last)]]
    for slot in range(starts[u], starts[u + 1]):
        prefetch(starts, neighbours[slot])
        prefetch(hubs.nearby, neighbours[slot])
    u = neighbours[edges.slot[min(edge + 1, last)]]
    for slot in range(starts[u], starts[u + 1]):
        prefetch(neighbours, starts[neighbours[slot]])


@inner
def _known(around: Neighbourhood, node: int) -> int:
    """The node's index in `visits`, or 0."""
    if around.is_visited[node >> 6] >> (node & 63) & 1:
        return np.int64(around.visit_of[node])
    return 0


@inner
def _visit(around: Neighbourhood, node: int) -> Any:
    """The node's record, which is made on the first visit."""
    if _known(around, node) == 0:
        around.is_visited[node >> 6] |= 1 << (node & 63)
        around.visit_of[node] = around.used[0]
        visit = around.visits[around.used[0]]
        visit.node, visit.column, visit.near, visit.near_end, visit.far, visit.far_end = (
            node,
            0,
            0,
            0,
            0,
            0,
        )
        around.used[0] += 1
    return around.visits[around.visit_of[node]]


@inner
def _index_columns(
    edges: SortedEdges, hubs: Hubs, masses: Array, around: Neighbourhood, columns: Array, v: int
) -> int:
    """Number v's neighbours as columns, and give each node the set of those that it touches.

    Hubs are not walked. Their columns lie as in `hubs.nearby`, from the word that is returned.
    """
    starts, neighbours, pieces = edges.adjacency.starts, edges.adjacency.neighbours, around.pieces
    for index in range(1, around.used[0]):
        around.is_visited[around.visits[index].node >> 6] = 0
    around.used[0] = 1
    first, last = np.int64(starts[v]), np.int64(starts[v + 1])
    while last > first and neighbours[last - 1] >= hubs.first:
        last -= 1
    base, top = (last - first + 63) >> 6, 1
    for slot in range(first, last):
        prefetch(neighbours, starts[neighbours[slot]])
    for slot in range(first, starts[v + 1]):
        y = np.int64(neighbours[slot])
        column = slot - first if slot < last else 64 * base + y - hubs.first
        _visit(around, y).column = column + 1
        columns[column].capacity = masses[slot] if len(masses) else 0
        if slot >= last:
            continue
        word, bit = column >> 6, 1 << (column & 63)
        for onward in range(starts[y], starts[y + 1]):
            z = np.int64(neighbours[onward])
            visit = _visit(around, z)
            if visit.near == 0:
                visit.near = visit.near_end = top
                top += 1 if base == 1 else min(base - word, np.int64(starts[z + 1] - starts[z]))
                if 2 * top > len(pieces):
                    return OVERFLOW
            elif pieces[visit.near_end - 1].word == word:
                pieces[visit.near_end - 1].bits |= bit
                continue
            pieces[visit.near_end].word, pieces[visit.near_end].bits = word, bit
            visit.near_end += 1
    around.used[1] = top
    return base


@inner
def _list_rows(
    edges: SortedEdges, masses: Array, around: Neighbourhood, flow: Flow, u: int, v: int, unit: int
) -> tuple[int, int, int, int, int]:
    """List u's other neighbours, and flag the columns that are u or common neighbours.

    Returns the rows' count, the mass of u's own neighbours, and three masses of the common ones:
    their surplus, what they hold of v's spread, and their deficit.
    A column can take `unit` plus its `capacity`. Even spreads use the first, and others the second.
    """
    high = np.int64(edges.adjacency.starts[v + 1] - edges.adjacency.starts[v])
    count = own = surplus = shared = deficit = 0
    column = around.visits[around.visit_of[u]].column - 1
    flow.words[column >> 6].closed = flow.words[column >> 6].common = 1 << (column & 63)
    for slot in range(edges.adjacency.starts[u], edges.adjacency.starts[u + 1]):
        x = edges.adjacency.neighbours[slot]
        if x == v:
            continue
        row = flow.rows[count]
        count += 1
        row.node, row.column = x, around.visits[_known(around, x)].column
        row.supply = high if unit else masses[slot]
        if row.column == 0:
            own += row.supply
            continue
        column = row.column - 1
        word, bit = flow.words[column >> 6], 1 << (column & 63)
        held = unit + flow.columns[column].capacity
        shared += held
        row.supply -= held
        word.common |= bit
        if row.supply >= 0:
            surplus += row.supply
            word.closed |= bit
        else:
            deficit -= row.supply
            flow.columns[column].capacity = -row.supply
            row.left = held
    return count, own, surplus, shared, deficit


@inner
def _unlist_rows(around: Neighbourhood, flow: Flow, u: int, count: int) -> None:
    word = flow.words[(around.visits[around.visit_of[u]].column - 1) >> 6]
    word.closed = word.common = 0
    for index in range(count):
        row = flow.rows[index]
        if row.column:
            word = flow.words[(row.column - 1) >> 6]
            word.closed = word.common = 0
            if row.supply < 0:
                flow.columns[row.column - 1].capacity = row.left


@inner
def _gains(
    edges: SortedEdges,
    hubs: Hubs,
    around: Neighbourhood,
    flow: Flow,
    v: int,
    base: int,
    count: int,
    unit: int,
    linear: bool,
) -> tuple[int, int]:
    """The greatest gain with f(u) − f(v) = 1, and unless `linear`, with f(u) = f(v)."""
    top = _enter_rows(hubs, around, flow, v, base, count)
    if top == OVERFLOW:
        return OVERFLOW, 0
    gain = level_gain = 0
    first_top = top
    for stage in range(1 if linear else 0, 3):
        size = 0
        for index in range(count):
            row = flow.rows[index]
            if row.supply <= 0 or (stage == 1 and row.column):
                continue
            distant = stage == 2 and not (row.column or row.covered)
            options = 0
            for at in range(row.start, row.end):
                entry = flow.entries[at]
                word = flow.words[entry.word]
                barred = 0 if stage == 0 or distant else word.common | word.first_cover
                entry.bits = entry.adjacent & ~barred
                options |= entry.bits
            if distant:
                top = _add_distant(edges, hubs, around, flow, v, base, row, top)
                if top == OVERFLOW:
                    return OVERFLOW, 0
            row.covered = 0
            if options or (distant and row.end > row.start):
                flow.order[size] = index
                size += 1
        if size == 0:
            continue
        moved = _max_flow(flow, size, unit)
        if moved == OVERFLOW:
            return OVERFLOW, 0
        if stage == 0:
            level_gain = moved
        else:
            gain += moved
        if stage == 1:
            for at in range(top):
                word = flow.words[flow.entries[at].word]
                word.first_cover = word.peeled | word.seen
        for at in range(top):
            word = flow.words[flow.entries[at].word]
            word.peeled = word.seen = word.full = 0
    for at in range(first_top):
        flow.words[flow.entries[at].word].first_cover = 0
    return gain, level_gain


@inner
def _enter_rows(
    hubs: Hubs, around: Neighbourhood, flow: Flow, v: int, base: int, count: int
) -> int:
    """Give each row the columns that it touches and that take mass. Returns the entries used."""
    top, hub_words = 0, hubs.nearby.shape[2]
    for index in range(count):
        row = flow.rows[index]
        visit = around.visits[_known(around, row.node)]
        if top + visit.near_end - visit.near + hub_words > len(flow.entries):
            return OVERFLOW
        row.start = top
        for at in range(visit.near, visit.near_end):
            piece, entry = around.pieces[at], flow.entries[top]
            entry.word, entry.adjacent = piece.word, piece.bits & ~flow.words[piece.word].closed
            top += entry.adjacent != 0
        for at in range(hub_words):
            bits = hubs.nearby[v, 0, at] & ~flow.words[base + at].closed
            if bits:
                entry = flow.entries[top]
                entry.word, entry.adjacent = base + at, bits & hubs.nearby[row.node, 0, at]
                top += entry.adjacent != 0
        row.end = top
    return top


@inner
def _add_distant(
    edges: SortedEdges,
    hubs: Hubs,
    around: Neighbourhood,
    flow: Flow,
    v: int,
    base: int,
    row: Any,
    top: int,
) -> int:
    """Move a row to the top of the entries, and add the uncovered columns two hops from it."""
    visit = _visit(around, np.int64(row.node))
    if visit.far == 0:
        if around.used[1] + base + hubs.nearby.shape[2] >= len(around.pieces):
            return OVERFLOW
        _store_two_hops(edges, hubs, around, flow, v, base, visit)
    if top + row.end - row.start + visit.far_end - visit.far > len(flow.entries):
        return OVERFLOW
    start = top
    for at in range(row.start, row.end):
        entry = flow.entries[top]
        entry.word, entry.bits = flow.entries[at].word, flow.entries[at].bits
        top += 1
    for at in range(visit.far, visit.far_end):
        piece, entry = around.pieces[at], flow.entries[top]
        word = flow.words[piece.word]
        entry.word, entry.bits = piece.word, piece.bits & ~(word.common | word.first_cover)
        top += entry.bits != 0
    row.start, row.end = start, top
    return top


@inner
def _store_two_hops(
    edges: SortedEdges, hubs: Hubs, around: Neighbourhood, flow: Flow, v: int, base: int, visit: Any
) -> None:
    """Store the set of columns that share a neighbour with a node."""
    starts, neighbours, pieces, words = (
        edges.adjacency.starts,
        edges.adjacency.neighbours,
        around.pieces,
        flow.words,
    )
    x = visit.node
    visit.far = top = around.used[1]
    if x >= hubs.first and starts[v + 1] - starts[v] < starts[x + 1] - starts[x]:
        hub = x - hubs.first
        for column in range(starts[v + 1] - starts[v]):
            y = neighbours[starts[v] + column]
            if y < hubs.first and hubs.nearby[y, 1, hub >> 6] >> (hub & 63) & 1:
                pieces[top].word = column >> 6
                top += words[column >> 6].gathered == 0
                words[column >> 6].gathered |= 1 << (column & 63)
    else:
        for slot in range(starts[x], starts[x + 1]):
            middle = around.visits[_known(around, neighbours[slot])]
            for at in range(middle.near, middle.near_end):
                pieces[top].word = pieces[at].word
                top += words[pieces[at].word].gathered == 0
                words[pieces[at].word].gathered |= pieces[at].bits
    for at in range(visit.far, top):
        pieces[at].bits, words[pieces[at].word].gathered = words[pieces[at].word].gathered, 0
    for at in range(hubs.nearby.shape[2]):
        if hubs.nearby[v, 0, at]:
            pieces[top].word = base + at
            pieces[top].bits = hubs.nearby[v, 0, at] & hubs.nearby[x, 1, at]
            top += pieces[top].bits != 0
    visit.far_end = around.used[1] = top


@inner
def _max_flow(flow: Flow, size: int, unit: int) -> int:
    """The maximum flow from the first `size` rows of `order`.

    It leaves a minimum cover: the `covered` rows, and the columns that are `peeled` or `seen`.
    """
    moved = 0
    if unit:
        moved, size = _peel(flow, size, unit)
    if size == 0:
        return moved
    arcs = np.int64(1)
    for index in range(size):
        row = flow.rows[flow.order[index]]
        row.spare = row.start
        sent, arcs = _fill_columns(flow, np.int64(flow.order[index]), row.supply, unit, arcs)
        row.left = row.supply - sent
    while _label_levels(flow, size):
        for index in range(size):
            if flow.rows[flow.order[index]].left:
                arcs = _augment(flow, np.int64(flow.order[index]), unit, arcs)
                if arcs == OVERFLOW:
                    return OVERFLOW
    for index in range(size):
        row = flow.rows[flow.order[index]]
        row.covered = row.level < 0
        moved += row.supply - row.left
    for index in range(1, arcs):
        column = flow.columns[flow.arcs[index].column]
        column.capacity += flow.arcs[index].amount
        column.arc = 0
    return moved


@inner
def _peel(flow: Flow, size: int, unit: int) -> tuple[int, int]:
    """Settle rows by counting alone, where all columns are alike. Returns their flow, and the rest.

    A row that can fill all its columns does so. A row whose columns could take the supply of every
    row is served whatever the others do. On sparse networks this leaves nothing.
    """
    moved = supply = 0
    for index in range(size):
        supply += flow.rows[flow.order[index]].supply
    while True:
        kept = 0
        for index in range(size):
            row = flow.rows[flow.order[index]]
            capacity = 0
            for at in range(row.start, row.end):
                entry = flow.entries[at]
                capacity += unit * _count_bits(entry.bits & ~flow.words[entry.word].peeled)
            if capacity <= row.supply:
                for at in range(row.start, row.end):
                    word = flow.words[flow.entries[at].word]
                    word.full = word.peeled = word.peeled | flow.entries[at].bits
            elif capacity >= supply:
                row.covered = 1
            else:
                flow.order[kept] = flow.order[index]
                kept += 1
                continue
            moved += min(capacity, row.supply)
            supply -= row.supply
        if kept == 0 or 4 * kept > 3 * size:
            return moved, kept
        size = kept


@inner
def _fill_columns(flow: Flow, index: int, amount: int, unit: int, arcs: int) -> tuple[int, int]:
    """Send up to `amount` from a row to columns not yet full. Returns that sent, and the arcs."""
    row, left = flow.rows[index], amount
    while row.spare < row.end:
        entry = flow.entries[row.spare]
        word = flow.words[entry.word]
        free = entry.bits & ~word.full
        while free:
            y = 64 * entry.word + trailing_zeros(free)
            column, arc = flow.columns[y], flow.arcs[arcs]
            arc.amount = min(left, unit + column.capacity)
            arc.row, arc.column, arc.next, column.arc = index, y, column.arc, arcs
            arcs += 1
            left -= arc.amount
            column.capacity -= arc.amount
            word.full |= free & -free if unit + column.capacity == 0 else 0
            if left == 0:
                return amount, arcs
            free &= free - 1
        row.spare += 1
    return amount - left, arcs


@inner
def _label_levels(flow: Flow, size: int) -> bool:
    """Search breadth first from the rows with supply left. Returns whether it found a path."""
    rows, entries, words, queue = flow.rows, flow.entries, flow.words, flow.queue
    head = tail = found = 0
    for index in range(size):
        row = rows[flow.order[index]]
        row.level, row.cursor = 0 if row.left else -1, row.start
        queue[tail] = flow.order[index]
        tail += row.left != 0
        for at in range(row.start, row.end):
            words[entries[at].word].seen = words[entries[at].word].peeled
    while head < tail:
        stop = tail
        for index in range(head, stop):
            for at in range(rows[queue[index]].start, rows[queue[index]].end):
                entries[at].ahead = entries[at].bits & ~words[entries[at].word].seen
        for index in range(head, stop):
            row = rows[queue[index]]
            for at in range(row.start, row.end):
                word = words[entries[at].word]
                new = entries[at].ahead & ~word.seen
                word.seen |= new
                found |= new & ~word.full
                while new:
                    arc = flow.columns[64 * entries[at].word + trailing_zeros(new)].arc
                    new &= new - 1
                    while arc:
                        feeder = flow.arcs[arc]
                        if feeder.amount and rows[feeder.row].level < 0:
                            rows[feeder.row].level = row.level + 1
                            queue[tail] = feeder.row
                            tail += 1
                        arc = feeder.next
        head = stop
    return found != 0


@inner
def _augment(flow: Flow, root: int, unit: int, arcs: int) -> int:
    """Dinic's blocking flow from one row, ending at any level. Returns the arcs in use."""
    rows, path = flow.rows, flow.queue
    path[0], depth = root, 0
    while depth >= 0 and rows[root].left:
        row = rows[path[depth]]
        if row.spare == row.end:
            row.arc = _next_arc(flow, row)
            if row.arc:
                depth += 1
                path[depth] = flow.arcs[row.arc].row
            else:
                row.level = -1
                depth -= 1
            continue
        if arcs + depth + len(flow.columns) > len(flow.arcs):
            return OVERFLOW
        amount = rows[root].left
        for step in range(depth):
            amount = min(amount, flow.arcs[rows[path[step]].arc].amount)
        sent, arcs = _fill_columns(flow, np.int64(path[depth]), amount, unit, arcs)
        if sent:
            rows[root].left -= sent
            for step in range(depth):
                old = flow.arcs[rows[path[step]].arc]
                old.amount -= sent
                if old.amount == 0:
                    old.row, old.amount = path[step], sent
                else:
                    column, arc = flow.columns[old.column], flow.arcs[arcs]
                    arc.row, arc.column, arc.amount = path[step], old.column, sent
                    arc.next, column.arc = column.arc, arcs
                    arcs += 1
            depth = 0
    return arcs


@inner
def _next_arc(flow: Flow, row: Any) -> int:
    """An arc into one of the row's columns from a row of the next level, or 0."""
    while row.cursor < row.end:
        entry = flow.entries[row.cursor]
        word = flow.words[entry.word]
        while entry.ahead & word.seen:
            open_columns = entry.ahead & word.seen
            arc = flow.columns[64 * entry.word + trailing_zeros(open_columns)].arc
            while arc:
                feeder = flow.arcs[arc]
                if feeder.amount and flow.rows[feeder.row].level == row.level + 1:
                    return np.int64(arc)
                arc = feeder.next
            word.seen ^= open_columns & -open_columns
        row.cursor += 1
    return 0

"""The maximum flows of `hop_kernel`, for even spreads on networks without very large hubs.

Here a set of v's neighbours is a bitset of fixed width, so a union or an intersection is a few
vector instructions and no branch. Rows, columns and gains are as in `hop_kernel`.
The bitset's type shares this file because Numba's cache would not notice a change in another.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, models, register_model

from hyperbranch.data.stored import Array
from hyperbranch.ricci.adjacency import Adjacency, SortedEdges
from hyperbranch.runtime.compiled import kernel

_WORD, _CACHE_LINE = ir.IntType(64), 64

inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

ROW = np.dtype([(name, "i4") for name in ("node", "common", "price", "covered", "excess")])
"""A neighbour of u. It is `common` if v has it too, and `excess` is its mass not yet sent.
On a directed edge, `price` is what earlier covers have taken from each of its gains."""


class Workspace(NamedTuple):
    """Memory for one edge at a time. The type of its bitsets tells Numba their width."""

    near: Array
    """(nodes,) the columns one hop from each node, and empty between two v."""
    far: Array
    """(nodes,) the columns two hops from each node."""
    far_from: Array
    """(nodes,) the v for which `far` holds, plus 1."""
    column_of: Array
    """(nodes,) each neighbour's column, plus 1, and 0 for other nodes."""
    precedes: Array
    """(nodes,) the last v to which each node was seen to have a directed edge, plus 1."""
    rows: Array
    options: Array
    """(rows,) the columns to which each row may send mass in the current flow."""
    used: Array
    """(rows,) those to which it does."""
    flows: Array
    """(rows, columns) how much, where `used` says so."""
    capacity: Array
    """(columns,) what each can still take."""
    order: Array
    """The rows that take part in the current flow."""
    level_ends: Array
    """Where each level of rows starts in `order`, and then where the last one ends."""


def workspace(nodes: int, width: int) -> Workspace:
    """For edges whose ends have up to `width` neighbours. Untouched pages cost nothing."""
    bitset = np.dtype([("words", "i8", (width // 64,))])

    def bitsets(count: int) -> Array:
        memory = np.zeros(count * bitset.itemsize + _CACHE_LINE, np.uint8)
        return memory[-memory.ctypes.data % _CACHE_LINE :][: count * bitset.itemsize].view(bitset)

    return Workspace(
        bitsets(nodes),
        bitsets(nodes),
        np.zeros(nodes, np.uint32),
        np.zeros(nodes, np.uint16),
        np.zeros(nodes, np.uint32),
        np.empty(width, ROW),
        bitsets(width),
        bitsets(width),
        np.empty((width, width + _CACHE_LINE // 2), np.int16),  # 2ⁿ bytes would thrash the cache
        np.empty(width, np.int16),
        np.empty(width, np.uint16),
        np.empty(width + 1, np.uint16),
    )


class _Bitset(types.Type):
    """A set of columns as a value, which LLVM keeps in vector registers."""

    def __init__(self, words: int) -> None:
        self.words = words
        super().__init__(f"Bitset{words}")


@register_model(_Bitset)
class _BitsetModel(models.PrimitiveModel):
    def __init__(self, manager: Any, bitset: _Bitset) -> None:
        super().__init__(manager, bitset, ir.VectorType(_WORD, bitset.words))


def _element(bitsets: Any) -> _Bitset:
    return _Bitset(bitsets.dtype.size // 8)


def _operation(signature: Any, emit: Callable[..., Any]) -> Any:
    """An intrinsic whose code is `emit(builder, *arguments)`."""
    return signature, lambda _context, builder, _signature, values: emit(builder, *values)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    vector = context.get_value_type(_element(signature.args[0]))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [values[1]])


@intrinsic
def _load(_: Any, bitsets: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _element(bitsets)(bitsets, types.int64), generate


@intrinsic
def _store(_: Any, bitsets: Any, index: Any, bitset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.none(bitsets, types.int64, bitset), generate


@intrinsic
def _empty(_: Any, bitsets: Any) -> Any:
    """The empty set, as wide as those of an array."""
    kind = _element(bitsets)
    return _operation(kind(bitsets), lambda *_: ir.VectorType(_WORD, kind.words)(None))


@intrinsic
def _union(_: Any, a: Any, b: Any) -> Any:
    return _operation(a(a, b), lambda builder, a, b: builder.or_(a, b))


@intrinsic
def _intersection(_: Any, a: Any, b: Any) -> Any:
    return _operation(a(a, b), lambda builder, a, b: builder.and_(a, b))


@intrinsic
def _difference(_: Any, a: Any, b: Any) -> Any:
    return _operation(a(a, b), lambda builder, a, b: builder.and_(a, builder.not_(b)))


@intrinsic
def _toggle(_: Any, bitset: Any, word: Any, bits: Any) -> Any:
    """The set with these bits of one word flipped. Writing to a lane would go through memory."""

    def emit(builder: Any, value: Any, *scalars: Any) -> Any:
        zero, first_lane = value.type(None), ir.VectorType(ir.IntType(32), bitset.words)(None)
        word, bits = (
            builder.shuffle_vector(builder.insert_element(zero, scalar, _WORD(0)), zero, first_lane)
            for scalar in scalars
        )
        chosen = builder.icmp_unsigned("==", word, value.type(list(range(bitset.words))))
        return builder.xor(value, builder.select(chosen, bits, zero))

    return _operation(bitset(bitset, types.int64, types.int64), emit)


@intrinsic
def _word(_: Any, bitset: Any, word: Any) -> Any:
    return _operation(types.int64(bitset, types.int64), ir.IRBuilder.extract_element)


@intrinsic
def _occupied(_: Any, bitset: Any) -> Any:
    """One bit for each word that is not zero."""

    def emit(builder: Any, value: Any) -> Any:
        lanes = builder.icmp_unsigned("!=", value, value.type(None))
        return builder.zext(builder.bitcast(lanes, ir.IntType(bitset.words)), _WORD)

    return _operation(types.int64(bitset), emit)


@intrinsic
def _size(_: Any, bitset: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        for operation, result in ("ctpop", value.type), ("vector.reduce.add", _WORD):
            kind, name = (
                ir.FunctionType(result, [value.type]),
                f"llvm.{operation}.v{bitset.words}i64",
            )
            function = cgutils.get_or_insert_function(builder.module, kind, name)
            value = builder.call(function, [value])
        return value

    return _operation(types.int64(bitset), emit)


@kernel(_nrt=False)
def curve_edges(edges: SortedEdges, alpha: float, work: Workspace, start: int, out: Array) -> None:
    """Write the curvature of the edges from `start` on. Masses count in 1/(deg u · deg v)."""
    (starts, neighbours, _), centre = edges.adjacency, -1
    for done in range(len(out)):
        v, slot = np.int64(edges.v[start + done]), edges.slot[start + done]
        u = np.int64(neighbours[slot])
        low, high = np.int64(starts[u + 1] - starts[u]), np.int64(starts[v + 1] - starts[v])
        whole = low * high
        if low == 1:
            out[done] = 2 * min(alpha, (1 - alpha) * low / whole)
            continue
        if v != centre:
            _move_centre(edges.adjacency, edges.adjacency, work, centre, v)
            centre = v
        count = triangles = 0
        for x in _neighbours(edges.adjacency, u):
            row = work.rows[count]
            row.node, row.common, row.covered = x, work.column_of[x] != 0, 0
            triangles += row.common
            count += x != v
        closed = _union(_load(work.near, u), _own_column(work, u))
        # κ is linear in α from this point up (Bourne, Cushing, Liu, Münch and Peyerimhoff).
        linear = alpha * (high + 1) >= 1
        gain, level_gain = _gains(edges.adjacency, work, v, low, high, closed, linear)
        own, surplus = (count - triangles) * high, triangles * (high - low)
        lacking = whole - low - triangles * low
        out[done] = (1 - alpha) * ((whole + low - 2 * own - surplus - lacking + gain) / whole)
        if not linear:
            level = 1 - (1 - alpha) * ((own + surplus + lacking - level_gain) / whole)
            backward = 1 + alpha - (1 - alpha) * ((low + lacking) / whole)
            out[done] = min(out[done], level, backward)


@kernel(_nrt=False)
def curve_directed_edges(
    backward: Adjacency, forward: Adjacency, us: Array, vs: Array, work: Workspace, out: Array
) -> None:
    """Write κ/(1 − α) for edges u→v that are grouped by v. It holds for α from ½.

    The rows are u's predecessors x, and the columns are v's successors y. A unit goes from x to y,
    or it trades places with some of the mass α that crosses the edge, at d(x, v) + d(u, y) − 1.
    That is 3 less the prices 2 − d(x, v) and 2 − d(u, y). So going directly gains 3 − d(x, y) less
    both prices, and three flows find the greatest total gain.
    """
    centre = -1
    for edge in range(len(us)):
        u, v = np.int64(us[edge]), np.int64(vs[edge])
        if v != centre:
            _move_centre(backward, forward, work, centre, v)
            for x in _neighbours(backward, v):
                work.precedes[x] = v + 1
            centre = v
        n_rows, n_columns = len(_neighbours(backward, u)), len(_neighbours(forward, v))
        row_prices = 0
        for index, x in enumerate(_neighbours(backward, u)):
            row = work.rows[index]
            row.node, row.price = x, 2 if x == v else work.precedes[x] == v + 1
            row_prices += row.price
        at_u = _own_column(work, u)
        beside_u = _union(_load(work.near, u), at_u)
        # An end without such neighbours keeps its mass, one hop from the other end.
        saved = row_prices / n_rows if n_rows else 1.0
        saved += (_size(beside_u) + _size(at_u)) / n_columns if n_columns else 1.0
        if n_rows and n_columns:
            gain = _directed_gain(forward, work, v, n_rows, n_columns, beside_u, at_u)
            saved += gain / (n_rows * n_columns)
        out[edge] = saved - 2


@kernel(inline="always")
def _neighbours(adjacency: Adjacency, node: int) -> Array:
    return adjacency.neighbours[adjacency.starts[node] : adjacency.starts[node + 1]]


@inlined
def _own_column(work: Workspace, node: int) -> Any:
    """The set of the node's column, which is empty if it has none."""
    column = np.int64(work.column_of[node]) - 1
    return _toggle(_empty(work.near), column >> 6, 1 << (column & 63))


@inlined
def _move_centre(
    backward: Adjacency, forward: Adjacency, work: Workspace, old: int, v: int
) -> None:
    """Number v's successors as columns, and give each node the set of those one hop from it."""
    if old >= 0:
        for y in _neighbours(forward, old):
            work.column_of[y] = 0
            for z in _neighbours(backward, y):
                _store(work.near, z, _empty(work.near))
    for column, y in enumerate(_neighbours(forward, v)):
        work.column_of[y] = column + 1
        own = _own_column(work, y)
        for z in _neighbours(backward, y):
            _store(work.near, z, _union(_load(work.near, z), own))


@inlined
def _gains(
    adjacency: Adjacency, work: Workspace, v: int, low: int, high: int, closed: Any, linear: bool
) -> tuple[int, int]:
    """The greatest gain with f(u) − f(v) = 1, and unless `linear`, with f(u) = f(v).

    Stage 0 finds the latter. Stage 1 is the flow over the pairs that gain 2, and stage 2 that over
    the gains left after its cover. The `closed` columns take no mass.
    """
    gain = level_gain = 0
    cover = _empty(work.near)
    for stage in range(1 if linear else 0, 3):
        size, barred = 0, _union(closed, cover)
        for index in range(low - 1):
            row = work.rows[index]
            x, row.excess = np.uint32(row.node), high - low * row.common
            options = _difference(_load(work.near, x), barred)
            if stage == 2 and not row.common | row.covered:
                far = _difference(_two_hops(adjacency, work, v, x), barred)
                options = _union(_difference(_load(work.near, x), closed), far)
            _store(work.options, index, options)
            work.order[size], row.covered = index, 0
            takes_part = (row.excess > 0) & ((stage != 1) | (row.common == 0))
            size += takes_part & (_occupied(options) != 0)
        moved, cover = _max_flow(work, size, low, high)
        if stage == 0:
            level_gain, cover = moved, _empty(work.near)
        else:
            gain += moved
    return gain, level_gain


@inlined
def _directed_gain(
    forward: Adjacency,
    work: Workspace,
    v: int,
    n_rows: int,
    n_columns: int,
    from_1: Any,
    from_2: Any,
) -> int:
    """The greatest gain: a flow over the pairs that gain 3, then 2, then 1.

    Each flow's cover raises its rows' and columns' prices by 1. The sets `from_1`, `from_2` and
    `from_3` hold the columns whose price is at least that.
    """
    gain, from_3 = 0, _empty(work.near)
    for stage in range(3):
        size = 0
        for index in range(n_rows):
            row = work.rows[index]
            x, hops = np.uint32(row.node), stage - row.price
            own, near, options = _own_column(work, x), _load(work.near, x), _empty(work.near)
            if hops == 0:
                options = _difference(own, from_1)
            elif hops == 1:
                options = _union(_difference(own, from_2), _difference(near, from_1))
            elif hops == 2:
                options = _union(_difference(own, from_3), _difference(near, from_2))
                options = _union(options, _difference(_two_hops(forward, work, v, x), from_1))
            _store(work.options, index, options)
            work.order[size], row.excess, row.covered = index, n_columns, 0
            size += _occupied(options) != 0
        moved, cover = _max_flow(work, size, n_rows, n_columns)
        gain += moved
        for index in range(n_rows):
            work.rows[index].price += work.rows[index].covered
        from_3 = _union(from_3, _intersection(from_2, cover))
        from_2 = _union(from_2, _intersection(from_1, cover))
        from_1 = _union(from_1, cover)
    return gain


@inlined
def _two_hops(forward: Adjacency, work: Workspace, v: int, x: int) -> Any:
    if work.far_from[x] != v + 1:
        far, work.far_from[x] = _empty(work.near), v + 1
        for z in _neighbours(forward, x):
            far = _union(far, _load(work.near, z))
        _store(work.far, x, far)
    return _load(work.far, x)


@inlined
def _max_flow(work: Workspace, size: int, unit: int, columns: int) -> tuple[int, Any]:
    """The maximum flow from the first `size` rows of `order`, to columns that each take `unit`.

    It also finds a minimum cover: the columns that it returns, and the rows marked `covered`.
    This is the push–relabel method. Each wave labels the rows afresh by their distance from spare
    capacity, and then pushes their excess toward it, from the farthest.
    """
    moved, size, cover = _peel(work, size, unit)
    if size == 0:
        return moved, cover
    work.capacity[:columns] = unit
    full, (rows, order, ends) = cover, (work.rows, work.order, work.level_ends)
    for row in order[:size]:
        _store(work.used, row, _empty(work.near))
    levels, ends[0], ends[1] = 1, 0, size
    while True:
        for level in range(levels - 1, 0, -1):
            for row in order[ends[level] : ends[level + 1]]:
                for other in order[ends[level - 1] : ends[level] if rows[row].excess else 0]:
                    _displace(work, row, other)
                    if rows[row].excess == 0:
                        break
        for row in order[: ends[1]]:
            sent, full = _fill_columns(work, row, full)
            moved += sent
        if not _has_excess(work, size):
            break
        levels = _label_rows(work, size, full)
        for row in order[ends[levels] : size]:  # these can reach no spare capacity, now or later
            cover = _union(cover, _load(work.options, row))
        size = np.int64(ends[levels])
        if not _has_excess(work, size):
            break
    for row in order[:size]:
        rows[row].covered = 1
    return moved, cover


@inlined
def _peel(work: Workspace, size: int, unit: int) -> tuple[int, int, Any]:
    """Settle rows by counting alone. Returns their flow, the rows left, and the columns filled.

    A row that can fill all its columns does so. A row whose columns could take the supply of every
    row is served whatever the others do. On sparse networks this leaves nothing.
    """
    moved, supply, filled = 0, 0, _empty(work.near)
    for index in work.order[:size]:
        supply += work.rows[index].excess
    while True:
        kept = 0
        for index in work.order[:size]:
            row, options = work.rows[index], _load(work.options, index)
            capacity = unit * _size(_difference(options, filled))
            if capacity <= row.excess:
                filled = _union(filled, options)
            elif capacity >= supply:
                row.covered = 1
            else:
                work.order[kept] = index
                kept += 1
                continue
            moved += min(capacity, row.excess)
            supply -= row.excess
        if kept == 0 or 4 * kept > 3 * size:
            return moved, kept, filled
        size = kept


@inlined
def _has_excess(work: Workspace, size: int) -> bool:
    excess = 0
    for row in work.order[:size]:
        excess |= work.rows[row].excess
    return excess != 0


@inlined
def _label_rows(work: Workspace, size: int, full: Any) -> int:
    """Sort the rows into levels, as far as `level_ends`, and return how many there are.

    A row of level 0 has a column that is not full. A row of any other level has a column that the
    level below uses.
    """
    order, levels, end = work.order, 0, 0
    blocked = full
    while True:
        start = end
        for at in range(start, size):
            row = order[at]
            order[at], order[end] = order[end], row
            end += _occupied(_difference(_load(work.options, row), blocked)) != 0
        if end == start:
            return levels
        for row in order[start:end]:
            blocked = _difference(blocked, _load(work.used, row))
        levels += 1
        work.level_ends[levels] = end


@inlined
def _fill_columns(work: Workspace, row: int, full: Any) -> tuple[int, Any]:
    """Send a row's excess to its columns that are not full. Returns that sent, and `full`."""
    excess = left = np.int64(work.rows[row].excess)
    free, used = _difference(_load(work.options, row), full), _load(work.used, row)
    words = _occupied(free) if left else 0
    while words:
        word = trailing_zeros(words)
        bits, before, touched, filled = _word(free, word), _word(used, word), 0, 0
        while bits and left:
            column, bit = np.uint64(64 * word + trailing_zeros(bits)), bits & -bits
            amount = min(left, work.capacity[column])
            work.flows[row, column] = amount + work.flows[row, column] * (before & bit != 0)
            work.capacity[column] -= amount
            filled |= bit * (work.capacity[column] == 0)
            left, touched, bits = left - amount, touched | bit, bits ^ bit
        used, full = _toggle(used, word, touched & ~before), _toggle(full, word, filled)
        words = words & (words - 1) if left else 0
    _store(work.used, row, used)
    work.rows[row].excess = left
    return excess - left, full


@inlined
def _displace(work: Workspace, row: int, other: int) -> None:
    """Send a row's excess to columns in place of another row's mass, which becomes excess."""
    theirs = _load(work.used, other)
    shared = _intersection(_load(work.options, row), theirs)
    words = _occupied(shared)
    if words == 0:
        return
    left, used = np.int64(work.rows[row].excess), _load(work.used, row)
    while words and left:
        word = trailing_zeros(words)
        bits, before, touched, emptied = _word(shared, word), _word(used, word), 0, 0
        while bits and left:
            column, bit = np.uint64(64 * word + trailing_zeros(bits)), bits & -bits
            amount = min(left, work.flows[other, column])
            work.flows[row, column] = amount + work.flows[row, column] * (before & bit != 0)
            work.flows[other, column] -= amount
            emptied |= bit * (work.flows[other, column] == 0)
            left, touched, bits = left - amount, touched | bit, bits ^ bit
        used = _toggle(used, word, touched & ~before)
        theirs, words = _toggle(theirs, word, emptied), words & (words - 1)
    _store(work.used, row, used)
    _store(work.used, other, theirs)
    work.rows[other].excess += work.rows[row].excess - left
    work.rows[row].excess = left

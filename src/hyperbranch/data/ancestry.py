"""From child–parent rows to a taxonomy with its closure. Nothing here recurses."""

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.account import shorten
from hyperbranch.data.ids import number_ids, objects
from hyperbranch.data.stored import Array
from hyperbranch.data.taxonomy import Taxonomy
from hyperbranch.errors import InputError

DEEPEST = 10_000
MOST_ANCESTOR_PAIRS = 50_000_000


def build_taxonomy(
    source: str, terms: Array, names: dict[object, str], children: Array, parents: Array
) -> Taxonomy:
    """The taxonomy of the terms and of both ends of each edge. Edges may repeat."""
    ids, codes = number_ids(np.concatenate([children, parents, terms]))
    if not len(ids):
        raise InputError(f"{source} is empty: it has no terms")
    child, parent = codes[: 2 * len(children)].astype(np.int64).reshape(2, -1)
    edges = np.column_stack(np.divmod(np.unique(child * len(ids) + parent), len(ids)))
    above: list[list[int]] = [[] for _ in ids]
    below: list[list[int]] = [[] for _ in ids]
    for low, high in edges.tolist():
        above[low].append(high)
        below[high].append(low)
    order, depth = _descend(above, below)
    if len(order) < len(ids):
        cycle = " → ".join(map(str, ids[_find_cycle(above, set(order))]))
        raise InputError(
            f"{source} has a cycle of parents, {shorten(cycle)}. Remove one of its edges"
        )
    if max(depth) > DEEPEST:
        raise InputError(f"{source} is {max(depth):,} terms deep, past the limit of {DEEPEST:,}")
    shown = objects([names.get(term) or str(term) for term in ids])
    ancestors = _close(source, above, order, sum(depth))
    return Taxonomy(ids, shown, edges.astype(np.int32), ancestors, np.array(depth, np.int32))


def _descend(above: list[list[int]], below: list[list[int]]) -> tuple[list[int], list[int]]:
    """The terms with parents first, less those in or under a cycle, and each term's depth."""
    waiting, depth = list(map(len, above)), [0] * len(above)
    order = [term for term, count in enumerate(waiting) if not count]
    for term in order:
        for child in below[term]:
            depth[child] = max(depth[child], depth[term] + 1)
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    return order, depth


def _find_cycle(above: list[list[int]], sound: set[int]) -> list[int]:
    term = next(term for term in range(len(above)) if term not in sound)
    path: dict[int, int] = {}
    while term not in path:
        path[term] = len(path)
        term = next(parent for parent in above[term] if parent not in sound)
    return [*list(path)[path[term] :], term]


def _close(source: str, above: list[list[int]], order: list[int], least: int) -> csr_array:
    rows: list[Array] = [np.empty(0, np.int32)] * len(above)
    total = 0
    for term in order:
        if max(total, least) > MOST_ANCESTOR_PAIRS:
            raise InputError(
                f"the closure of {source} is past the limit of {MOST_ANCESTOR_PAIRS:,} pairs of a "
                "term and an ancestor. Use a part of the taxonomy"
            )
        row = np.concatenate([*(rows[parent] for parent in above[term]), [term]], dtype=np.int32)
        rows[term] = np.unique(row) if len(above[term]) > 1 else row
        total += len(rows[term])
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    matrix = csr_array((np.ones(total, np.float32), np.concatenate(rows), starts), (len(rows),) * 2)
    matrix.sort_indices()
    return matrix

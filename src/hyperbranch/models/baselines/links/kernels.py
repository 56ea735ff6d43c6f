"""Kernels over pairs of nodes. A graph is the `indptr` and sorted `indices` of its adjacency."""

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel

PATH_COLUMNS = 8


@kernel()
def allocation_pairs(indptr: Array, indices: Array, pairs: Array) -> Array:
    """Resource allocation. The shorter list is looked up in the longer, so hubs cost little."""
    scores = np.zeros(len(pairs))
    for at in range(len(pairs)):
        u, v = pairs[at]
        few, many = indices[indptr[u] : indptr[u + 1]], indices[indptr[v] : indptr[v + 1]]
        if len(few) > len(many):
            few, many = many, few
        for w in few:
            place = np.searchsorted(many, w)
            if place < len(many) and many[place] == w:
                scores[at] += 1 / (indptr[w + 1] - indptr[w])
    return scores


@kernel()
def allocation_rows(indptr: Array, indices: Array, nodes: Array) -> Array:
    scores = np.zeros((len(nodes), len(indptr) - 1))
    for row, u in enumerate(nodes):
        for w in indices[indptr[u] : indptr[u + 1]]:
            share = 1 / (indptr[w + 1] - indptr[w])
            for v in indices[indptr[w] : indptr[w + 1]]:
                scores[row, v] += share
    return scores


@kernel()
def path_scores(indptr: Array, indices: Array, pairs: Array) -> Array:
    """(pairs, PATH_COLUMNS) from the paths of two and three edges between each pair's nodes.

    Two edges: their number, resource allocation, Adamic–Adar, Jaccard and the cosine. Three edges:
    their number, and their sums under 1/√(deg·deg) and 1/(deg·deg) of the inner nodes. A pair's own
    edge is on no path. Pairs that share their first node should be adjacent, to share its walk.
    """
    degrees = np.diff(indptr)
    roots = 1 / np.sqrt(np.maximum(degrees, 1))
    logs = 1 / np.log(np.maximum(degrees, 2))
    reach = np.zeros((len(degrees), 4))
    beside = np.zeros(len(degrees), np.bool_)
    scores = np.zeros((len(pairs), PATH_COLUMNS), np.float32)
    source = -1
    for at in range(len(pairs)):
        u, v = pairs[at]
        if u != source:
            if source >= 0:
                _forget(indptr, indices, source, reach, beside)
            _walk_two(indptr, indices, u, roots, logs, reach, beside)
            source = u
        own = 1.0 if beside[v] else 0.0
        count = rooted = inverse = 0.0
        for w in indices[indptr[v] : indptr[v + 1]]:
            if w != u and reach[w, 0] > own:
                count += reach[w, 0] - own
                rooted += (reach[w, 3] - own * roots[v]) * roots[w]
                inverse += (reach[w, 1] - own * roots[v] ** 2) * roots[w] ** 2
        common, first, second = reach[v, 0], degrees[u] - own, degrees[v] - own
        row = scores[at]
        row[0], row[1], row[2] = common, reach[v, 1], reach[v, 2]
        row[3] = common / max(first + second - common, 1)
        row[4] = common / np.sqrt(max(first * second, 1))
        row[5], row[6], row[7] = count, rooted, inverse
    return scores


@kernel()
def _walk_two(
    indptr: Array, indices: Array, u: int, roots: Array, logs: Array, reach: Array, beside: Array
) -> None:
    for w in indices[indptr[u] : indptr[u + 1]]:
        beside[w] = True
        root, log = roots[w], logs[w]
        for x in indices[indptr[w] : indptr[w + 1]]:
            reach[x, 0] += 1
            reach[x, 1] += root * root
            reach[x, 2] += log
            reach[x, 3] += root


@kernel()
def _forget(indptr: Array, indices: Array, u: int, reach: Array, beside: Array) -> None:
    for w in indices[indptr[u] : indptr[u + 1]]:
        beside[w] = False
        for x in indices[indptr[w] : indptr[w + 1]]:
            reach[x, 0] = reach[x, 1] = reach[x, 2] = reach[x, 3] = 0


@kernel(fastmath={"reassoc", "contract"})
def dense_products(left: Array, right: Array, pairs: Array) -> Array:
    """(pairs,) the inner product of the first node's row of `left` and the second's of `right`."""
    products = np.empty(len(pairs), np.float32)
    for at in range(len(pairs)):
        first, second = left[pairs[at, 0]], right[pairs[at, 1]]
        total = np.float32(0)
        for column in range(len(first)):
            total += first[column] * second[column]
        products[at] = total
    return products


@kernel()
def sparse_products(indptr: Array, indices: Array, data: Array, width: int, pairs: Array) -> Array:
    """(pairs, 2) the sum and the largest of the products of two sparse rows' entries."""
    products = np.zeros((len(pairs), 2), np.float32)
    spread = np.zeros(width)
    source = -1
    for at in range(len(pairs)):
        u, v = pairs[at]
        if u != source:
            if source >= 0:
                spread[indices[indptr[source] : indptr[source + 1]]] = 0
            spread[indices[indptr[u] : indptr[u + 1]]] = data[indptr[u] : indptr[u + 1]]
            source = u
        total = largest = 0.0
        for entry in range(indptr[v], indptr[v + 1]):
            product = spread[indices[entry]] * data[entry]
            total += product
            largest = max(largest, product)
        products[at, 0], products[at, 1] = total, largest
    return products

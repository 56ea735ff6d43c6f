"""Sums over compressed sparse rows, and their gradients, each in one pass over the entries."""

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import FAST_MATH, kernel, prefetch

_AHEAD = 24
"""Rows are fetched so many entries early, as a large graph spends most time waiting for them."""


@kernel(inline="always")
def _fetch_ahead(x: Array, columns: Array, e: int) -> None:
    prefetch(x, columns[min(e + _AHEAD, len(columns) - 1)])


@kernel(fastmath=FAST_MATH, inline="always")
def _add_row(out: Array, i: int, weight: float, x: Array, j: int) -> None:
    for d in range(x.shape[1]):
        out[i, d] += weight * x[j, d]


@kernel(fastmath=FAST_MATH, inline="always")
def _dot_rows(x: Array, i: int, y: Array, j: int) -> float:
    total = x.dtype.type(0)
    for d in range(x.shape[1]):
        total += x[i, d] * y[j, d]
    return total


@kernel(fastmath=FAST_MATH)
def gather_sum(indptr: Array, columns: Array, weights: Array, x: Array, out: Array) -> None:
    """out += A·x."""
    for i in range(len(indptr) - 1):
        for e in range(indptr[i], indptr[i + 1]):
            _fetch_ahead(x, columns, e)
            _add_row(out, i, weights[e], x, columns[e])


@kernel(fastmath=FAST_MATH)
def scatter_sum(indptr: Array, columns: Array, weights: Array, x: Array, out: Array) -> None:
    """out += Aᵀ·x."""
    for i in range(len(indptr) - 1):
        for e in range(indptr[i], indptr[i + 1]):
            _fetch_ahead(out, columns, e)
            _add_row(out, columns[e], weights[e], x, i)


@kernel(fastmath=FAST_MATH)
def entry_dots(indptr: Array, columns: Array, left: Array, right: Array, out: Array) -> None:
    """out = leftᵢ·rightⱼ for each entry (i, j)."""
    for i in range(len(indptr) - 1):
        for e in range(indptr[i], indptr[i + 1]):
            _fetch_ahead(right, columns, e)
            out[e] = _dot_rows(left, i, right, columns[e])


def softmax_sum_forward(
    indptr: Array, columns: Array, logits: Array, mixture: Array, mask: Array, x: Array,
    softmaxes: Array, weights: Array, out: Array,
) -> None:  # fmt: skip
    """Fill in each row's `softmaxes`, their mixture `weights`, and the weighted sum."""
    for own, share, softmax in zip(logits, mixture, softmaxes, strict=True):
        _subtract_maxima(indptr, own, softmax)
        entries = softmax[indptr[0] : indptr[-1]]
        np.exp(entries, out=entries)  # NumPy's is vectorised, and Numba's is not
        _normalise(indptr, softmax, share, mask, weights)
    gather_sum(indptr, columns, weights, x, out)


@kernel(fastmath=FAST_MATH)
def _subtract_maxima(indptr: Array, logits: Array, out: Array) -> None:
    for i in range(len(indptr) - 1):
        start, stop = np.uint32(indptr[i]), np.uint32(indptr[i + 1])
        top = logits[start]
        for e in range(start, stop):
            top = max(top, logits[e])
        for e in range(start, stop):
            out[e] = logits[e] - top


@kernel(fastmath=FAST_MATH)
def _normalise(indptr: Array, values: Array, share: float, mask: Array, weights: Array) -> None:
    """Scale each row's values to a sum of 1, and add a share of them to the weights."""
    for i in range(len(indptr) - 1):
        start, stop = np.uint32(indptr[i]), np.uint32(indptr[i + 1])
        total = values.dtype.type(0)
        for e in range(start, stop):
            total += values[e]
        for e in range(start, stop):
            values[e] /= total
            weights[e] += share * values[e] * mask[e]


@kernel(fastmath=FAST_MATH)
def softmax_sum_backward(
    indptr: Array, columns: Array, softmaxes: Array, mixture: Array, mask: Array, x: Array,
    d_out: Array, d_logits: Array, d_mixture: Array,
) -> None:  # fmt: skip
    """The gradients of the logits and of the mixture. That of x is a `scatter_sum`."""
    d_weights = d_logits[-1]  # which is the last to be overwritten
    for i in range(len(indptr) - 1):
        start, stop = np.uint32(indptr[i]), np.uint32(indptr[i + 1])
        for e in range(start, stop):
            _fetch_ahead(x, columns, e)
            d_weights[e] = mask[e] * _dot_rows(d_out, i, x, columns[e])
        for k in range(len(mixture)):
            mean = x.dtype.type(0)
            for e in range(start, stop):
                mean += softmaxes[k, e] * d_weights[e]
            for e in range(start, stop):
                d_logits[k, e] = mixture[k] * softmaxes[k, e] * (d_weights[e] - mean)
            d_mixture[k] += mean


@kernel(fastmath=FAST_MATH)
def squared_distances_forward(pairs: Array, x: Array, out: Array) -> None:
    """out = ‖xᵢ − xⱼ‖² for each pair."""
    firsts, seconds = pairs[0], pairs[1]
    for p in range(len(out)):
        i, j = firsts[p], seconds[p]
        _fetch_ahead(x, firsts, p)
        _fetch_ahead(x, seconds, p)
        total = x.dtype.type(0)
        for d in range(x.shape[1]):
            total += (x[i, d] - x[j, d]) ** 2
        out[p] = total


@kernel(fastmath=FAST_MATH)
def squared_distances_backward(pairs: Array, x: Array, d_out: Array, d_x: Array) -> None:
    firsts, seconds = pairs[0], pairs[1]
    for p in range(len(d_out)):
        i, j = firsts[p], seconds[p]
        _fetch_ahead(x, firsts, p)
        _fetch_ahead(x, seconds, p)
        _fetch_ahead(d_x, firsts, p)
        _fetch_ahead(d_x, seconds, p)
        twice = d_out[p] + d_out[p]
        for d in range(x.shape[1]):
            gradient = twice * (x[i, d] - x[j, d])
            d_x[i, d] += gradient
            d_x[j, d] -= gradient


@kernel(fastmath=FAST_MATH)
def add_at(index: Array, values: Array, out: Array) -> None:
    for e in range(len(index)):
        out[index[e]] += values[e]

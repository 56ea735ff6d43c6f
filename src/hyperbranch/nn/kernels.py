"""Sums over compressed sparse rows, and their gradients, each in one pass over the entries."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import FAST_MATH, kernel

_AHEAD = 12
"""Rows are fetched so many entries early, as a large graph spends most time waiting for them."""


@intrinsic
def _prefetch(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_read, for_all_caches, as_data = word(0), word(3), word(1)
        at = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [at, to_read, for_all_caches, as_data])

    return types.void(types.intp), generate


@kernel(inline="always")
def _fetch_ahead(x: Array, columns: Array, e: int) -> None:
    row = columns[min(e + _AHEAD, len(columns) - 1)]
    _prefetch(np.intp(x.ctypes.data) + row * x.strides[0])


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
            _add_row(out, i, weights[e], x, columns[e])


@kernel(fastmath=FAST_MATH)
def scatter_sum(indptr: Array, columns: Array, weights: Array, x: Array, out: Array) -> None:
    """out += Aᵀ·x."""
    for i in range(len(indptr) - 1):
        for e in range(indptr[i], indptr[i + 1]):
            _add_row(out, columns[e], weights[e], x, i)


@kernel(fastmath=FAST_MATH)
def entry_dots(indptr: Array, columns: Array, left: Array, right: Array, out: Array) -> None:
    """out = leftᵢ·rightⱼ for each entry (i, j)."""
    for i in range(len(indptr) - 1):
        for e in range(indptr[i], indptr[i + 1]):
            out[e] = _dot_rows(left, i, right, columns[e])


@kernel(fastmath=FAST_MATH)
def softmax_sum_forward(
    indptr: Array, columns: Array, logits: Array, mixture: Array, mask: Array, x: Array,
    softmaxes: Array, weights: Array, out: Array,
) -> None:  # fmt: skip
    """Fill in each row's `softmaxes`, their mixture `weights`, and the weighted sum."""
    for i in range(len(indptr) - 1):
        start, stop = indptr[i], indptr[i + 1]
        for k in range(len(mixture)):
            top = logits[k, start]
            for e in range(start, stop):
                top = max(top, logits[k, e])
            total = x.dtype.type(0)
            for e in range(start, stop):
                softmaxes[k, e] = np.exp(logits[k, e] - top)
                total += softmaxes[k, e]
            for e in range(start, stop):
                softmaxes[k, e] /= total
                weights[e] += mixture[k] * softmaxes[k, e] * mask[e]
        for e in range(start, stop):
            _fetch_ahead(x, columns, e)
            _add_row(out, i, weights[e], x, columns[e])


@kernel(fastmath=FAST_MATH)
def softmax_sum_backward(
    indptr: Array, columns: Array, softmaxes: Array, weights: Array, mixture: Array, mask: Array,
    x: Array, d_out: Array, d_logits: Array, d_mixture: Array, d_x: Array,
) -> None:  # fmt: skip
    d_weights = np.empty_like(weights)
    for i in range(len(indptr) - 1):
        start, stop = indptr[i], indptr[i + 1]
        for e in range(start, stop):
            _fetch_ahead(x, columns, e)
            _fetch_ahead(d_x, columns, e)
            d_weights[e] = mask[e] * _dot_rows(d_out, i, x, columns[e])
            _add_row(d_x, columns[e], weights[e], d_out, i)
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
    for p in range(len(out)):
        i, j = pairs[0, p], pairs[1, p]
        total = x.dtype.type(0)
        for d in range(x.shape[1]):
            total += (x[i, d] - x[j, d]) ** 2
        out[p] = total


@kernel(fastmath=FAST_MATH)
def squared_distances_backward(pairs: Array, x: Array, d_out: Array, d_x: Array) -> None:
    for p in range(len(d_out)):
        i, j = pairs[0, p], pairs[1, p]
        twice = d_out[p] + d_out[p]
        for d in range(x.shape[1]):
            gradient = twice * (x[i, d] - x[j, d])
            d_x[i, d] += gradient
            d_x[j, d] -= gradient


@kernel(fastmath=FAST_MATH)
def add_at(index: Array, values: Array, out: Array) -> None:
    for e in range(len(index)):
        out[index[e]] += values[e]

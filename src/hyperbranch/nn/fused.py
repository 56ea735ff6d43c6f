"""The functions of `plain.py` on the CPU, as kernels that hold no (entries, dim) tensor.

Autograd cannot see into a kernel. So where a gradient must itself be differentiable, as under
`create_graph=True`, it is taken from the plain function instead.
"""

import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from types import ModuleType
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.autograd.function import Function

from hyperbranch.nn import kernels, plain
from hyperbranch.nn.sparse import SparseRows
from hyperbranch.runtime.parallel import spread

Gradients: TypeAlias = tuple[Tensor | None, ...]

_BLOCK_ENTRIES = 2**16
"""A thread takes about so many entries at a time. The blocks are the same for any threads."""


def backend(x: Tensor) -> ModuleType:
    """This module if its kernels can take the tensor, and otherwise `plain`."""
    return (
        sys.modules[__name__] if x.is_cpu and x.dtype in (torch.float32, torch.float64) else plain
    )


def _call(kernel: Any, *tensors: Tensor) -> None:
    kernel(*(tensor.detach().contiguous().numpy() for tensor in tensors))


def _call_all(pattern: SparseRows, calls: Sequence[tuple[Any, ...]]) -> None:
    """Kernels with their arguments. A large pattern gets as many threads as PyTorch or a fit."""
    if len(pattern.columns) < _BLOCK_ENTRIES:
        for call in calls:
            _call(*call)
    else:
        list(spread(lambda _, call: _call(*call), None, calls, jobs=torch.get_num_threads()))


def _blocks(pattern: SparseRows, rows: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each block, its part of `indptr` and its part of these rows."""
    count = len(pattern.columns) // _BLOCK_ENTRIES + 1
    bounds = [len(pattern) * block // count for block in range(count + 1)]
    return [(pattern.indptr[start : end + 1], rows[start:end]) for start, end in pairwise(bounds)]


def _differentiable_gradients(
    ctx: Any, function: Callable[..., Tensor], inputs: tuple[Any, ...], d_out: Tensor
) -> Gradients:
    """The gradients of a plain function, with a graph of their own."""
    needs = ctx.needs_input_grad
    # One input may derive from another. Aliases keep that path out of the partial derivatives.
    aliases = [x.view_as(x) if needed else x for x, needed in zip(inputs, needs, strict=True)]
    wanted = [x for x, needed in zip(aliases, needs, strict=True) if needed]
    gradients = iter(torch.autograd.grad(function(*aliases), wanted, d_out, create_graph=True))
    return tuple(next(gradients) if needed else None for needed in needs)


class _Take(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor) -> Tensor:
        ctx.index, ctx.size = index, len(x)
        return x.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Gradients:
        d_x = d_out.new_zeros(ctx.size)
        if torch.is_grad_enabled():
            return d_x.index_add(0, ctx.index, d_out), None
        _call(kernels.add_at, ctx.index, d_out, d_x)
        return d_x, None


class _WeightedSum(Function):
    @staticmethod
    def forward(ctx: Any, pattern: SparseRows, weights: Tensor, x: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(weights, x)
        out = x.new_zeros(len(pattern), x.shape[1])
        _call(kernels.gather_sum, pattern.indptr, pattern.columns, weights, x, out)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Gradients:
        pattern, (weights, x) = ctx.pattern, ctx.saved_tensors
        if torch.is_grad_enabled():
            inputs = pattern, weights, x
            return _differentiable_gradients(ctx, plain.weighted_sum_of_messages, inputs, d_out)
        d_weights, d_x = None, x.new_zeros(x.shape)
        _call(kernels.scatter_sum, pattern.indptr, pattern.columns, weights, d_out, d_x)
        if ctx.needs_input_grad[1]:
            d_weights = weights.new_empty(weights.shape)
            _call(kernels.entry_dots, pattern.indptr, pattern.columns, d_out, x, d_weights)
        return None, d_weights, d_x


def _softmax_sum_of_messages(
    pattern: SparseRows, logits: Tensor, mixture: Tensor, mask: Tensor, x: Tensor
) -> Tensor:
    weights = plain.softmax_mixture(pattern, logits, mixture, mask)
    return plain.weighted_sum_of_messages(pattern, weights, x)


class _SoftmaxSum(Function):
    @staticmethod
    def forward(
        ctx: Any, pattern: SparseRows, logits: Tensor, mixture: Tensor, mask: Tensor, x: Tensor
    ) -> Tensor:
        softmaxes, weights = logits.new_empty(logits.shape), x.new_zeros(len(mask))
        out = x.new_zeros(len(pattern), x.shape[1])
        shared = pattern.columns, logits, mixture, mask, x.contiguous(), softmaxes, weights
        blocks = _blocks(pattern, out)
        _call_all(
            pattern, [(kernels.softmax_sum_forward, at, *shared, rows) for at, rows in blocks]
        )
        ctx.pattern = pattern
        ctx.save_for_backward(logits, mixture, mask, x, softmaxes, weights)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Gradients:
        pattern, (logits, mixture, mask, x, softmaxes, weights) = ctx.pattern, ctx.saved_tensors
        if torch.is_grad_enabled():
            inputs = pattern, logits, mixture, mask, x
            return _differentiable_gradients(ctx, _softmax_sum_of_messages, inputs, d_out)
        blocks = _blocks(pattern, d_out := d_out.contiguous())
        d_logits, d_x = x.new_empty(logits.shape), x.new_zeros(x.shape)
        d_mixtures = x.new_zeros(len(blocks), len(mixture))
        shared = pattern.columns, softmaxes, mixture, mask, x.contiguous()
        calls = [(kernels.scatter_sum, pattern.indptr, pattern.columns, weights, d_out, d_x)] + [
            (kernels.softmax_sum_backward, starts, *shared, rows, d_logits, d_mixture)
            for (starts, rows), d_mixture in zip(blocks, d_mixtures, strict=True)
        ]
        _call_all(pattern, calls)
        return None, d_logits, d_mixtures.sum(0), None, d_x


class _SquaredDistances(Function):
    @staticmethod
    def forward(ctx: Any, pairs: Tensor, x: Tensor) -> Tensor:
        ctx.save_for_backward(pairs, x)
        out = x.new_empty(pairs.shape[1])
        _call(kernels.squared_distances_forward, pairs, x, out)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Gradients:
        pairs, x = ctx.saved_tensors
        if torch.is_grad_enabled():
            return _differentiable_gradients(ctx, plain.squared_distances, (pairs, x), d_out)
        d_x = x.new_zeros(x.shape)
        _call(kernels.squared_distances_backward, pairs, x, d_out, d_x)
        return None, d_x


take = _Take.apply
weighted_sum = _WeightedSum.apply
softmax_sum = _SoftmaxSum.apply
squared_distances = _SquaredDistances.apply

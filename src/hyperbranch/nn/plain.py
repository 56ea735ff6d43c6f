"""Sums over neighbours in plain PyTorch, for any device. `fused.py` has faster ones for the CPU.

Rows are gathered by `embedding` and summed by `index_put`, as a GPU runs both in a fixed order.
"""

import torch
from torch import Tensor
from torch.nn import functional

from hyperbranch.nn.sparse import SparseRows


def take(x: Tensor, index: Tensor) -> Tensor:
    """x[index], for a vector x."""
    return functional.embedding(index, x[:, None]).squeeze(-1)


def weighted_sum(pattern: SparseRows, weights: Tensor, x: Tensor) -> Tensor:
    """outᵢ = Σⱼ wᵢⱼ·xⱼ, with one weight an entry. PyTorch has no second derivative for this."""
    return functional.embedding_bag(
        pattern.columns,
        x,
        pattern.indptr,
        mode="sum",
        per_sample_weights=weights,
        include_last_offset=True,
    )


def weighted_sum_of_messages(pattern: SparseRows, weights: Tensor, x: Tensor) -> Tensor:
    """`weighted_sum` with derivatives of every order. It holds an (entries, dim) tensor."""
    return _row_sums(pattern, weights[:, None] * functional.embedding(pattern.columns, x))


def softmax(pattern: SparseRows, logits: Tensor) -> Tensor:
    """The softmax of (entries,) logits within each row. No row may be empty."""
    top = torch.segment_reduce(logits.detach(), "max", offsets=pattern.indptr, unsafe=True)
    exponentials = (logits - top[pattern.rows]).exp()
    return exponentials / take(_row_sums(pattern, exponentials), pattern.rows)


def softmax_mixture(pattern: SparseRows, logits: Tensor, mixture: Tensor, mask: Tensor) -> Tensor:
    """wᵢⱼ = maskᵢⱼ·Σₖ mixtureₖ·softmaxⱼ(logitsₖᵢⱼ), with logits of shape (k, entries)."""
    return mask * (mixture @ torch.stack([softmax(pattern, row) for row in logits]))


def softmax_sum(
    pattern: SparseRows, logits: Tensor, mixture: Tensor, mask: Tensor, x: Tensor
) -> Tensor:
    """outᵢ = Σⱼ wᵢⱼ·xⱼ, with the weights of `softmax_mixture`. The mask is a constant."""
    return weighted_sum(pattern, softmax_mixture(pattern, logits, mixture, mask), x)


def squared_distances(pairs: Tensor, x: Tensor) -> Tensor:
    """‖xᵢ − xⱼ‖² for (2, pairs) indices."""
    first, second = functional.embedding(pairs, x)
    return (first - second).square().sum(-1)


def _row_sums(pattern: SparseRows, values: Tensor) -> Tensor:
    sums = values.new_zeros(len(pattern), *values.shape[1:])
    return sums.index_put((pattern.rows,), values, accumulate=True)

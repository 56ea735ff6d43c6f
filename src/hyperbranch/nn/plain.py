"""The sums over neighbours in plain PyTorch, for any device. `fused.py` has their fast twins.

Every gather is an embedding lookup, whose gradient a GPU adds up in a fixed order.
"""

import torch
from torch import Tensor
from torch.nn import functional

from hyperbranch.nn.sparse import SparseRows


def take(x: Tensor, index: Tensor) -> Tensor:
    """x[index], for a vector x."""
    return functional.embedding(index, x[:, None]).squeeze(-1)


def weighted_sum(pattern: SparseRows, weights: Tensor, x: Tensor) -> Tensor:
    """outᵢ = Σⱼ wᵢⱼ·xⱼ, with one weight an entry."""
    return functional.embedding_bag(
        pattern.columns,
        x,
        pattern.indptr,
        mode="sum",
        per_sample_weights=weights,
        include_last_offset=True,
    )


def softmax(pattern: SparseRows, logits: Tensor) -> Tensor:
    """The softmax of (entries,) logits within each row. No row may be empty."""
    top = torch.segment_reduce(logits.detach(), "max", offsets=pattern.indptr, unsafe=True)
    shares = (logits - top[pattern.rows]).exp()
    totals = torch.segment_reduce(shares, "sum", offsets=pattern.indptr, unsafe=True)
    return shares / take(totals, pattern.rows)


def softmax_sum(
    pattern: SparseRows, logits: Tensor, mix: Tensor, keep: Tensor, x: Tensor
) -> Tensor:
    """outᵢ = Σⱼ keepᵢⱼ·(Σₖ mixₖ·softmaxⱼ(logitsₖᵢⱼ))·xⱼ, with logits of shape (k, entries)."""
    shares = torch.stack([softmax(pattern, row) for row in logits])
    return weighted_sum(pattern, keep * (mix @ shares), x)


def squared_gaps(pairs: Tensor, x: Tensor) -> Tensor:
    """‖xᵢ − xⱼ‖² for (2, pairs) indices."""
    first, second = functional.embedding(pairs, x)
    return (first - second).square().sum(-1)

"""From embeddings to links and classes: the decoders, and how they are judged."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import Function
from torch.nn import functional

from hyperbranch.nn.fused import backend
from hyperbranch.nn.linear import Linear
from hyperbranch.runtime import workers

_PAIRS_A_THREAD = 2**19


def fermi_dirac_loss(squared: Tensor, links: int, radius: float, temperature: float) -> Tensor:
    """Cross-entropy of the Fermi–Dirac decoder, p = 1/(exp((d² − r)/t) + 1), for each link.

    `squared` holds the (pairs,) d². The first `links` pairs are edges, and the others non-edges.
    `radius` is r, the d² at which p is a half, and `temperature` is t, which softens that step.
    The decoder is from Krioukov et al. (2010), as HGCN (Chami et al. 2019) uses it.
    """
    logits = (radius - squared) / temperature
    losses = functional.softplus(-logits[:links]).sum() + functional.softplus(logits[links:]).sum()
    return losses / max(links, 1)


def softmax_loss(points: Tensor, factors: Tensor, links: Tensor, selves: Tensor) -> Tensor:
    """The cross-entropy with which each end of a link picks the other end from among negatives.

    A pair's logit is −2·log(1 + chord²/2), which is −2·log cosh d where c = 1. Its exponential is
    a plain fraction, and each node sums those of its negatives once, however many links it has.
    Under torchrun, each worker has as many groups of its own, and all have the same `links`.

    Args:
        points: (rows, dim) from a space's `for_chords`. The ends of the links come first, group by
            group, and then the negatives that each group shares.
        factors: (rows,) from `for_chords`.
        links: (2, links) the rows of each link's ends, among those of all workers.
        selves: (groups, negatives) each negative's place among its group's ends, or −1.
    """
    ops, sizes = backend(points), [len(points) - selves.numel(), selves.numel()]
    (x, y), (v, w) = points.split(sizes), factors.square()[:, None].split(sizes)
    xx, yy = (torch.linalg.vecdot(each, each)[:, None] for each in (x, y))
    left = torch.hstack([torch.ones_like(v), v * xx, v, v * x])
    right = torch.hstack([torch.ones_like(w), w / 2, w * yy / 2, -w * y])  # for 1 + chord²/2
    left, right = (each.unflatten(0, (len(selves), -1)) for each in (left, right))
    totals = _InverseSquares.apply(left, right, selves)
    x, weights, totals = map(workers.stack_rows, (x, v[:, 0], totals))
    scale = ops.take(weights, links[0]) * ops.take(weights, links[1]) / 2
    near = 1 + scale * ops.squared_distances(links, x)
    return (ops.take(totals, links.flatten()).view(2, -1) * near.square()).log1p().mean()


class _InverseSquares(Function):
    """Σⱼ 1/(leftᵢ·rightⱼ)² within each group.

    A few groups' pairs fit in the cache, so computing them twice is faster than keeping them all.
    """

    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, selves: Tensor) -> Tensor:
        ctx.save_for_backward(left, right, selves)
        parts = (_inverse_products(left[at], right[at], selves[at]) for at in _parts(left, right))
        return torch.cat([torch.linalg.vector_norm(each, dim=2) for each in parts]).square().ravel()

    @staticmethod
    def backward(ctx: Any, d_totals: Tensor) -> tuple[Tensor, Tensor, None]:
        left, right, selves = ctx.saved_tensors
        d_left, d_right = torch.empty_like(left), torch.empty_like(right)
        slopes = -2 * d_totals.view(len(left), -1, 1)
        for at in _parts(left, right):
            cubes = _inverse_products(left[at], right[at], selves[at]).pow_(3)
            # Both products are transposed, since BLAS is twice as fast for a wide result.
            d_left[at] = slopes[at] * (right[at].mT @ cubes.mT).mT
            d_right[at] = ((slopes[at] * left[at]).mT @ cubes).mT
        return d_left, d_right, None


def _parts(left: Tensor, right: Tensor) -> list[slice]:
    size = max(_PAIRS_A_THREAD // (left.shape[1] * right.shape[1]), 1) * torch.get_num_threads()
    return [slice(start, start + size) for start in range(0, len(left), size)]


def _inverse_products(left: Tensor, right: Tensor, selves: Tensor) -> Tensor:
    """(groups, ends, negatives), with 0 where a negative is the end itself."""
    inverses = (left @ right.mT).clamp_min_(1).reciprocal_()
    if not right.is_cpu or selves.max() >= 0:  # on a large graph, few groups draw their own nodes
        places = selves.clamp_min(0).long()[:, None]
        inverses.scatter_(1, places, inverses.gather(1, places) * (selves < 0)[:, None])
    return inverses


def tie_broken_accuracy(logits: Tensor, classes: Tensor) -> float:
    """The accuracy of (nodes, classes) logits for the true (nodes,) classes, for early stopping.

    Many epochs tie on accuracy, so the true classes' mean probability counts as one more node.
    """
    confidence = logits.softmax(1).gather(1, classes[:, None]).mean()
    return ((logits.argmax(1) == classes).sum() + confidence).item() / (len(classes) + 1)


class ClassDecoder(nn.Module):
    """An MLP from (nodes, dim) tangent vectors to (nodes, classes) logits."""

    def __init__(self, dim: int, classes: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.hidden = nn.Sequential(
            *(part for _ in range(layers - 1) for part in (nn.Linear(dim, dim), nn.ReLU()))
        )
        self.last = Linear(dim, classes, dropout)
        self.bias = nn.Parameter(self.last.weight.new_zeros(classes))

    def forward(self, z: Tensor) -> Tensor:
        return self.last(self.hidden(z)) + self.bias

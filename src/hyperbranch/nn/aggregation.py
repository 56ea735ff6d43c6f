"""How much each neighbour counts, and the sum under those weights."""

from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from hyperbranch.nn import plain
from hyperbranch.nn.backend import backend
from hyperbranch.nn.linear import dropout
from hyperbranch.nn.sparse import Neighbours

Aggregation: TypeAlias = Literal["curvatt", "curv", "attention", "degree", "mean"]

_SLOPE = 0.2

SCORES: dict[Aggregation, tuple[str, ...]] = {
    "curvatt": ("curvature", "attention"),
    "curv": ("curvature",),
    "attention": ("attention",),
    "degree": (),
    "mean": (),
}
"""The learned scores whose softmaxes each aggregation blends."""


class CurvatureScores(nn.Module):
    """MLP(κᵢⱼ), 1–64–1. It runs on the distinct curvatures, which are few."""

    def __init__(self) -> None:
        super().__init__()
        last = nn.Linear(64, 1, bias=False)  # a softmax ignores a bias
        self.mlp = nn.Sequential(nn.Linear(1, 64), nn.LeakyReLU(_SLOPE), last)

    def forward(self, h: Tensor, neighbours: Neighbours) -> Tensor:
        scores = self.mlp(neighbours.levels[:, None]).squeeze(1)
        return backend(h).take(scores, neighbours.level)


class AttentionScores(nn.Module):
    """LeakyReLU(a·[hᵢ ‖ hⱼ]), from two numbers a node."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(2, dim))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)

    def forward(self, h: Tensor, neighbours: Neighbours) -> Tensor:
        as_target, as_source = functional.linear(self.weight, h)
        take = backend(h).take
        both = take(as_target, neighbours.rows) + take(as_source, neighbours.columns)
        return functional.leaky_relu(both, _SLOPE)


class SoftmaxSum(nn.Module):
    """Σⱼ wᵢⱼ·xⱼ, where w blends the softmaxes of one or more scores with trainable shares."""

    def __init__(self, kinds: tuple[str, ...], dim: int, edge_dropout: float) -> None:
        super().__init__()
        build = {"curvature": CurvatureScores, "attention": lambda: AttentionScores(dim)}
        self.scores = nn.ModuleDict({kind: build[kind]() for kind in kinds})
        self.blend = nn.Parameter(torch.zeros(len(kinds)), requires_grad=len(kinds) > 1)
        self.edge_dropout = edge_dropout

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.blend)

    def logits(self, h: Tensor, neighbours: Neighbours) -> Tensor:
        scores = torch.stack([score(h, neighbours) for score in self.scores.values()])
        return scores + neighbours.log_counts

    def weights(self, h: Tensor, neighbours: Neighbours) -> dict[str, Tensor]:
        """Each score's own softmax, one number an entry."""
        logits = zip(self.scores, self.logits(h, neighbours), strict=True)
        return {kind: plain.softmax(neighbours, row) for kind, row in logits}

    def forward(self, h: Tensor, neighbours: Neighbours, x: Tensor) -> Tensor:
        logits, mix = self.logits(h, neighbours).to(x.dtype), self.blend.softmax(0).to(x.dtype)
        keep = dropout(x.new_ones(logits.shape[1]), self.edge_dropout, self.training)
        return backend(x).softmax_sum(neighbours, logits, mix, keep, x)


class DegreeSum(nn.Module):
    """Σⱼ wᵢⱼ·xⱼ, where w follows from the degrees alone."""

    def __init__(self, symmetric: bool, edge_dropout: float) -> None:
        super().__init__()
        self.symmetric, self.edge_dropout = symmetric, edge_dropout

    def weights(self, h: Tensor, neighbours: Neighbours) -> dict[str, Tensor]:
        return {}

    def forward(self, h: Tensor, neighbours: Neighbours, x: Tensor) -> Tensor:
        weights = neighbours.symmetric_weights if self.symmetric else neighbours.mean_weights
        weights = dropout(weights, self.edge_dropout, self.training).to(x.dtype)
        return backend(x).weighted_sum(neighbours, weights, x)


def make_sum(aggregation: Aggregation, dim: int, edge_dropout: float) -> SoftmaxSum | DegreeSum:
    if kinds := SCORES[aggregation]:
        return SoftmaxSum(kinds, dim, edge_dropout)
    return DegreeSum(aggregation == "degree", edge_dropout)

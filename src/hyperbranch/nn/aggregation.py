"""The aggregations outᵢ = Σⱼ wᵢⱼ·xⱼ, which differ in how they weigh a node's neighbours.

Each is called as `(h, neighbours, x)`. The weights are computed from h, and x is what is summed.
Both are (sources, dim), and the result is (targets, dim).
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from hyperbranch.nn import plain
from hyperbranch.nn.fused import backend
from hyperbranch.nn.linear import dropout
from hyperbranch.nn.sparse import Neighbours

AggregationName: TypeAlias = Literal["curvatt", "curv", "attention", "degree", "mean"]

_NEGATIVE_SLOPE = 0.2


class CurvatureScores(nn.Module):
    """MLP(κᵢⱼ), with 64 hidden units. It runs once for each distinct curvature, and those are few.

    This follows the paper. The authors' code also subtracts |d(0, hᵢ) − d(0, hⱼ)| from κᵢⱼ.
    """

    def __init__(self) -> None:
        super().__init__()
        last = nn.Linear(64, 1, bias=False)  # a softmax ignores a bias
        self.mlp = nn.Sequential(nn.Linear(1, 64), nn.LeakyReLU(_NEGATIVE_SLOPE), last)

    def forward(self, h: Tensor, neighbours: Neighbours) -> Tensor:
        w1, b1, w2 = (parameter.to(h.dtype) for parameter in self.mlp.parameters())
        hidden = self.mlp[1](functional.linear(neighbours.curvatures[:, None], w1, b1))
        scores = functional.linear(hidden, w2).squeeze(1)
        return backend(h).take(scores, neighbours.curvature_index)


class AttentionScores(nn.Module):
    """LeakyReLU(a·[hᵢ ‖ hⱼ]), as in GAT. The paper's MLP is this single layer here."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(2, dim))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)

    def forward(self, h: Tensor, neighbours: Neighbours) -> Tensor:
        as_target, as_source = functional.linear(self.weight.to(h.dtype), h)
        take = backend(h).take
        both = take(as_target, neighbours.rows) + take(as_source, neighbours.columns)
        return functional.leaky_relu(both, _NEGATIVE_SLOPE)


class Aggregation(nn.Module, ABC):
    score_names: ClassVar[tuple[str, ...]] = ()
    """The learned scores that the weights come from."""

    def __init__(self, dim: int, edge_dropout: float) -> None:
        super().__init__()
        self.edge_dropout = edge_dropout

    @abstractmethod
    def forward(self, h: Tensor, neighbours: Neighbours, x: Tensor) -> Tensor: ...

    def learned_weights(self, h: Tensor, neighbours: Neighbours) -> dict[str, Tensor]:
        """The (entries,) softmax of each learned score, by its name."""
        return {}


class _SoftmaxAggregation(Aggregation):
    """The weights are a mixture of the scores' softmaxes. `blend` holds the mixture's logits."""

    def __init__(self, dim: int, edge_dropout: float) -> None:
        super().__init__(dim, edge_dropout)
        build = {"curvature": CurvatureScores, "attention": lambda: AttentionScores(dim)}
        self.scores = nn.ModuleDict({name: build[name]() for name in self.score_names})
        self.blend = nn.Parameter(torch.zeros(len(self.scores)), requires_grad=len(self.scores) > 1)

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.blend)

    def forward(self, h: Tensor, neighbours: Neighbours, x: Tensor) -> Tensor:
        logits = self._logits(h, neighbours).to(x.dtype)
        mixture = self.blend.to(h.dtype).softmax(0).to(x.dtype)
        mask = dropout(x.new_ones(logits.shape[1]), self.edge_dropout, self.training)
        return backend(x).softmax_sum(neighbours, logits, mixture, mask, x)

    def learned_weights(self, h: Tensor, neighbours: Neighbours) -> dict[str, Tensor]:
        logits = zip(self.scores, self._logits(h, neighbours), strict=True)
        return {name: plain.softmax(neighbours, row) for name, row in logits}

    def _logits(self, h: Tensor, neighbours: Neighbours) -> Tensor:
        scores = torch.stack([score(h, neighbours) for score in self.scores.values()])
        return scores + neighbours.log_counts


class Curv(_SoftmaxAggregation):
    """wᵢⱼ = softmaxⱼ(MLP(κᵢⱼ)), from κHGCN (Yang, Zhou, Pan and King 2023)."""

    score_names = ("curvature",)


class Attention(_SoftmaxAggregation):
    """αᵢⱼ = softmaxⱼ(LeakyReLU(a·[hᵢ ‖ hⱼ])), from GAT (Veličković et al. 2018)."""

    score_names = ("attention",)


class CurvAtt(_SoftmaxAggregation):
    """wᵢⱼ = (w_κ·Curvᵢⱼ + w_α·αᵢⱼ)/(w_κ + w_α), from κHGCN (Yang, Zhou, Pan and King 2023).

    (w_κ, w_α) = exp(`blend`), so both start at 1 and stay positive.
    """

    score_names = ("curvature", "attention")


class _FixedAggregation(Aggregation):
    @abstractmethod
    def weights(self, neighbours: Neighbours) -> Tensor: ...

    def forward(self, h: Tensor, neighbours: Neighbours, x: Tensor) -> Tensor:
        weights = dropout(self.weights(neighbours), self.edge_dropout, self.training)
        return backend(x).weighted_sum(neighbours, weights.to(x.dtype), x)


class DegreeNormalised(_FixedAggregation):
    """wᵢⱼ = 1/√(dᵢdⱼ), where the degrees count the self-loop, from GCN (Kipf and Welling 2017)."""

    def weights(self, neighbours: Neighbours) -> Tensor:
        return neighbours.symmetric_weights


class Mean(_FixedAggregation):
    """The mean over the neighbours without i itself, from GraphSAGE (Hamilton et al. 2017)."""

    def weights(self, neighbours: Neighbours) -> Tensor:
        return neighbours.mean_weights


AGGREGATIONS: dict[AggregationName, type[Aggregation]] = {
    "curvatt": CurvAtt,
    "curv": Curv,
    "attention": Attention,
    "degree": DegreeNormalised,
    "mean": Mean,
}

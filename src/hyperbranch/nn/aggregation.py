"""The aggregations outᵢ = Σⱼ wᵢⱼ·xⱼ, which differ in how they weigh a node's neighbours.

curv       wᵢⱼ = softmaxⱼ(MLP(κᵢⱼ)), from κHGCN (Yang, Zhou, Pan and King 2023)
attention  αᵢⱼ = softmaxⱼ(LeakyReLU(a·[hᵢ ‖ hⱼ])), from GAT (Veličković et al. 2018)
curvatt    wᵢⱼ = (w_κ·Curvᵢⱼ + w_α·αᵢⱼ)/(w_κ + w_α), from κHGCN
degree     wᵢⱼ = 1/√(dᵢdⱼ), with the self-loop counted, from GCN (Kipf and Welling 2017)
mean       the mean over the neighbours without i itself, from GraphSAGE (Hamilton et al. 2017)
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hyperbranch.nn import plain
from hyperbranch.nn.fused import backend
from hyperbranch.nn.linear import dropout
from hyperbranch.nn.sparse import Neighbours
from hyperbranch.numerics.layers import LEARNED_SCORES, AggregationName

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


class Aggregation(nn.Module):
    """One head's weighted sum over each target node's neighbours.

    Learned weights are a mixture of the softmaxes of the `LEARNED_SCORES`. For CurvAtt the mixture
    is (w_κ, w_α) = exp(`blend`), so both start at 1 and stay positive.

    Args:
        name: which aggregation this is.
        dim: the size of the vectors that attention compares.
        edge_dropout: the share of the weights that a training step sets to zero.
    """

    def __init__(self, name: AggregationName, dim: int, edge_dropout: float) -> None:
        super().__init__()
        self.name, self.edge_dropout = name, edge_dropout
        build = {"curvature": CurvatureScores, "attention": lambda: AttentionScores(dim)}
        self.scores = nn.ModuleDict({score: build[score]() for score in LEARNED_SCORES[name]})
        if count := len(self.scores):
            self.blend = nn.Parameter(torch.zeros(count), requires_grad=count > 1)

    def reset_parameters(self) -> None:
        if self.scores:
            nn.init.zeros_(self.blend)

    def forward(self, h: Tensor, neighbours: Neighbours, x: Tensor) -> Tensor:
        """The (targets, dim) sums of the rows of x, under weights that are computed from h."""
        if not self.scores:
            fixed = neighbours.mean_weights if self.name == "mean" else neighbours.symmetric_weights
            weights = dropout(fixed, self.edge_dropout, self.training)
            return backend(x).weighted_sum(neighbours, weights.to(x.dtype), x)
        logits = torch.stack(self._logits(h, neighbours)).to(x.dtype)
        mixture = self.blend.to(h.dtype).softmax(0).to(x.dtype)
        mask = dropout(x.new_ones(logits.shape[1]), self.edge_dropout, self.training)
        return backend(x).softmax_sum(neighbours, logits, mixture, mask, x)

    def learned_weights(self, h: Tensor, neighbours: Neighbours) -> dict[str, Tensor]:
        """The (entries,) softmax of each learned score, by its name."""
        logits = zip(self.scores, self._logits(h, neighbours), strict=True)
        return {name: plain.softmax(neighbours, row) for name, row in logits}

    def _logits(self, h: Tensor, neighbours: Neighbours) -> list[Tensor]:
        return [score(h, neighbours) + neighbours.log_counts for score in self.scores.values()]

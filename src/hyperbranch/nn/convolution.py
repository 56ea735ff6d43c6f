"""The graph convolution of κHGCN. Its rivals are other settings of the same layer."""

from collections.abc import Iterator
from typing import cast

import torch
from torch import Tensor, nn

from hyperbranch.nn.aggregation import Aggregation
from hyperbranch.nn.curved import CurvedSpace, FlatSpace
from hyperbranch.nn.sparse import Neighbours
from hyperbranch.numerics.layers import AggregationName


class Convolution(nn.Module):
    """The two steps that follow a layer's linear map u = W·x. Both work on tangent vectors.

        hᵢ = log₀(exp₀(uᵢ) ⊕ exp₀(b))     `add_bias`: (nodes, dim) → (nodes, dim)
        outᵢ = Σⱼ wᵢⱼ·hⱼ                  `forward`: (sources, dim) → (targets, dim)

    Args:
        dim: the size of a node's vector.
        space: the space in which the bias is added.
        aggregation: how the weights w are found. See aggregation.py.
        heads: the dimensions are split among this many heads, each with its own weights.
        centroid: sum points of the hyperboloid, and rescale the sum onto it, as LGCN does (Zhang et
            al. 2021). Otherwise the tangent vectors themselves are summed.
        edge_dropout: the share of the weights that a training step sets to zero.
    """

    def __init__(
        self,
        dim: int,
        space: FlatSpace | CurvedSpace,
        aggregation: AggregationName,
        *,
        heads: int = 1,
        centroid: bool = False,
        edge_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.space, self.centroid = space, centroid
        self.bias = nn.Parameter(torch.empty(dim))
        widths = [len(part) for part in torch.arange(dim).chunk(heads)]
        self.heads = nn.ModuleList(Aggregation(aggregation, w, edge_dropout) for w in widths)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.normal_(self.bias, std=1e-3)  # at zero, no gradient would reach c

    def add_bias(self, u: Tensor) -> Tensor:
        return self.space.add_bias(u, self.bias.to(u.dtype))

    def forward(self, h: Tensor, neighbours: Neighbours) -> Tensor:
        if len(self.heads) == 1:  # splitting and joining would copy h twice
            return self._aggregate(self.heads[0], h, neighbours)
        parts = [self._aggregate(head, part, neighbours) for head, part in self._by_head(h)]
        return torch.cat(parts, 1)

    def learned_weights(self, h: Tensor, neighbours: Neighbours) -> dict[str, Tensor]:
        """The (entries,) weights that each learned score gives, as the mean over the heads."""
        found = [head.learned_weights(part, neighbours) for head, part in self._by_head(h)]
        return {name: torch.stack([one[name] for one in found]).mean(0) for name in found[0]}

    def _by_head(self, h: Tensor) -> Iterator[tuple[Aggregation, Tensor]]:
        heads = cast("list[Aggregation]", self.heads)
        return zip(heads, h.chunk(len(heads), 1), strict=True)

    def _aggregate(self, head: nn.Module, h: Tensor, neighbours: Neighbours) -> Tensor:
        if self.centroid:
            return self.space.centroid(head(h, neighbours, self.space.to_points(h)))
        return head(h, neighbours, h)

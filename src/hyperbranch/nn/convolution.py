"""The one convolution, of which κHGCN and its rivals are settings."""

import torch
from torch import Tensor, nn

from hyperbranch.nn.aggregation import Aggregation, make_sum
from hyperbranch.nn.curved import CurvedSpace, FlatSpace
from hyperbranch.nn.sparse import Neighbours


class Convolution(nn.Module):
    """What follows a layer's linear map u = W·x, from tangent vectors to tangent vectors.

        hᵢ = log₀(expₚ(PT₀→ₚ(b))), p = exp₀(uᵢ)     `add_bias`: (nodes, dim) → (nodes, dim)
        outᵢ = Σⱼ wᵢⱼ·hⱼ                            `forward`: (sources, dim) → (targets, dim)

    Each head weighs its own share of the dimensions. With `centroid`, the sum is taken over points
    of the hyperboloid and rescaled onto it.
    """

    def __init__(
        self,
        dim: int,
        space: FlatSpace | CurvedSpace,
        aggregation: Aggregation,
        *,
        heads: int = 1,
        centroid: bool = False,
        edge_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.space, self.centroid = space, centroid
        self.bias = nn.Parameter(torch.empty(dim))
        widths = [len(share) for share in torch.arange(dim).chunk(heads)]
        self.heads = nn.ModuleList(make_sum(aggregation, width, edge_dropout) for width in widths)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.normal_(self.bias, std=1e-3)  # at zero, no gradient would reach c

    def add_bias(self, u: Tensor) -> Tensor:
        return self.space.translate(u, self.bias)

    def forward(self, h: Tensor, neighbours: Neighbours) -> Tensor:
        if len(self.heads) == 1:  # splitting and joining would copy h twice
            return self._sum(self.heads[0], h, neighbours)
        shares = zip(self.heads, h.chunk(len(self.heads), 1), strict=True)
        return torch.cat([self._sum(head, share, neighbours) for head, share in shares], 1)

    def weights(self, h: Tensor, neighbours: Neighbours) -> dict[str, Tensor]:
        """The learned weight of each entry by its source, as the mean over the heads."""
        shares = zip(self.heads, h.chunk(len(self.heads), 1), strict=True)
        found = [head.weights(share, neighbours) for head, share in shares]  # type: ignore[operator]
        return {kind: torch.stack([one[kind] for one in found]).mean(0) for kind in found[0]}

    def _sum(self, head: nn.Module, h: Tensor, neighbours: Neighbours) -> Tensor:
        if self.centroid:
            return self.space.centroid(head(h, neighbours, self.space.lift(h)))
        return head(h, neighbours, h)

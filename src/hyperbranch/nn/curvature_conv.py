"""κHGCN's layer, called as PyTorch Geometric's layers are."""

from typing import get_args

import torch
from torch import Tensor, nn

from hyperbranch.errors import InputError
from hyperbranch.nn.aggregation import Aggregation
from hyperbranch.nn.convolution import Convolution
from hyperbranch.nn.curved import SpaceName, make_space
from hyperbranch.nn.linear import Linear
from hyperbranch.nn.sparse import Neighbours, SparseRows


class CurvatureConv(nn.Module):
    """A hyperbolic graph convolution that weighs neighbours by the curvature of their edges.

        hᵢ = log₀(expₚ(PT₀→ₚ(b))), with p = exp₀(W·xᵢ)
        outᵢ = Σⱼ wᵢⱼ·hⱼ, over i's neighbours and i itself, whose κ counts as 0

    With `aggregation="curv"`, wᵢⱼ = softmaxⱼ(MLP(κᵢⱼ)). "curvatt" blends that with attention, in
    trainable shares. The layer takes and returns tangent vectors at the origin and applies no
    activation, so it stacks with flat layers.

    Args:
        in_channels, out_channels: the sizes of a node's input and output.
        aggregation: "curvatt" or "curv"; or, without curvature, "attention", "degree" or "mean".
        space: "poincare", "lorentz" or "euclidean".
        c: the space's curvature is −c. The attribute `c` has its current value.
        trainable_c: whether c trains.
        cached: keep the graph of the first call, for training on one fixed graph.

    Shapes:
        x: (nodes, in_channels), dense or sparse.
        edge_index: (2, edges). Messages flow from row 0 to row 1, so list an undirected edge in
            both directions. Self-loops are replaced by the layer's own.
        curvature: (edges,), as `AddCurvature` gives it.
        output: (nodes, out_channels).
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        aggregation: Aggregation = "curvatt",
        space: SpaceName = "poincare",
        c: float = 1.0,
        trainable_c: bool = True,
        cached: bool = False,
    ) -> None:
        super().__init__()
        for value, known in ((aggregation, get_args(Aggregation)), (space, get_args(SpaceName))):
            if value not in known:
                raise InputError(f"{value!r} is not one of {', '.join(known)}")
        if min(in_channels, out_channels) < 1:
            raise InputError("in_channels and out_channels must be at least 1")
        self.in_channels, self.out_channels, self.cached = in_channels, out_channels, cached
        self.linear = Linear(in_channels, out_channels)
        self.convolution = Convolution(out_channels, make_space(space, c, trainable_c), aggregation)
        self._neighbours: Neighbours | None = None

    @property
    def c(self) -> float:
        """The space's curvature is −c."""
        return self.convolution.space.c()

    def reset_parameters(self) -> None:
        """Draw new weights, and forget the cached graph."""
        self._neighbours = None
        for module in self.modules():
            if module is not self and hasattr(module, "reset_parameters"):
                module.reset_parameters()  # type: ignore[operator]

    def forward(self, x: Tensor, edge_index: Tensor, curvature: Tensor) -> Tensor:
        """The new tangent vector of each node."""
        if x.ndim != 2 or x.shape[1] != self.in_channels:
            raise InputError(f"x must be (nodes, {self.in_channels}), not {tuple(x.shape)}")
        u = self.linear(x if x.layout == torch.strided else _sparse_rows(x))
        neighbours = self._neighbours
        if neighbours is None or not _fits(neighbours, u):
            neighbours = _neighbours(len(u), edge_index, curvature.to(u.dtype))
            self._neighbours = neighbours if self.cached else None
        return self.convolution(self.convolution.add_bias(u), neighbours)

    def __repr__(self) -> str:
        return f"CurvatureConv({self.in_channels}, {self.out_channels})"


def _sparse_rows(x: Tensor) -> SparseRows:
    x = x.to_sparse_csr()
    return SparseRows(x.crow_indices().int(), x.col_indices().int(), x.values())


def _fits(neighbours: Neighbours, u: Tensor) -> bool:
    """The kernels check no bounds, so a cached graph serves only as many nodes as it has."""
    levels = neighbours.levels
    return (len(neighbours), levels.device, levels.dtype) == (len(u), u.device, u.dtype)


def check_edge_index(n: int, edge_index: Tensor) -> None:
    if edge_index.ndim != 2 or len(edge_index) != 2 or edge_index.is_floating_point():
        raise InputError(f"edge_index must be (2, edges) integers, not {tuple(edge_index.shape)}")
    if ((edge_index < 0) | (edge_index >= n)).any():
        raise InputError(f"edge_index names a node outside 0 to {n - 1}")


def _neighbours(n: int, edge_index: Tensor, curvature: Tensor) -> Neighbours:
    check_edge_index(n, edge_index)
    if curvature.shape not in (edge_index.shape[1:], (edge_index.shape[1], 1)):
        raise InputError(
            f"curvature has shape {tuple(curvature.shape)}, but edge_index has "
            f"{edge_index.shape[1]} columns. Apply AddCurvature after any step that changes edges"
        )
    proper = edge_index[0] != edge_index[1]
    loops = torch.arange(n, device=edge_index.device).expand(2, n)
    sources, targets = torch.cat([loops, edge_index[:, proper]], 1)
    curvature = torch.cat([curvature.new_zeros(n), curvature.detach().flatten()[proper]])
    if not curvature.isfinite().all():
        raise InputError("curvature must be finite")
    order = targets.argsort(stable=True)
    levels, level = curvature[order].unique(return_inverse=True)
    degrees = targets.bincount(minlength=n)
    indptr = torch.cat([degrees.new_zeros(1), degrees.cumsum(0)])
    ones = torch.ones_like(curvature)
    return Neighbours(
        indptr.int(), sources[order].int(), ones, degrees.to(ones.dtype), levels, level.int()
    )

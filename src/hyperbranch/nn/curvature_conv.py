"""κHGCN's layer and the transform that feeds it, called as PyTorch Geometric's are."""

import copy
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import torch
from torch import Tensor, nn

from hyperbranch.data.graph import Graph
from hyperbranch.data.ids import pair_keys
from hyperbranch.errors import InputError
from hyperbranch.nn.convolution import Convolution
from hyperbranch.nn.curved import at_least_float32, make_space
from hyperbranch.nn.fused import backend
from hyperbranch.nn.linear import LazyLinear, Linear
from hyperbranch.nn.sampler import CURVATURE_RESOLUTION
from hyperbranch.nn.sparse import Neighbours, SparseRows
from hyperbranch.numerics.layers import AggregationName, SpaceName
from hyperbranch.ricci.curvature import CurvatureMethod, edge_curvature

CurvatureTransform: TypeAlias = Literal["none", "asinh"]


class CurvatureConv(nn.Module):
    """The hyperbolic graph convolution that weighs neighbours by the curvature of their edges.

    It is from "κHGCN: Tree-likeness Modeling via Continuous and Discrete Curvature Learning"
    (Yang, Zhou, Pan and King 2023):

        hᵢ = log₀(exp₀(W·xᵢ) ⊕ exp₀(b))
        outᵢ = Σⱼ wᵢⱼ·hⱼ, over i's neighbours and i itself, whose κ counts as 0

        Curv:     wᵢⱼ = softmaxⱼ(MLP(κᵢⱼ))
        CurvAtt:  wᵢⱼ = (w_κ·Curvᵢⱼ + w_α·αᵢⱼ)/(w_κ + w_α)

    κᵢⱼ is the edge's curvature, ⊕ is Möbius addition, αᵢⱼ is GAT's attention, and w_κ and w_α are
    trainable. Unlike the paper's, the layer takes and returns tangent vectors at the origin and
    applies no activation, so it stacks with flat layers.

    In half precision and under autocast, everything after W·x runs in float32. Second derivatives
    work on the CPU. Bipartite graphs and sparse adjacency matrices are not supported.

    Args:
        in_channels: the size of a node's input, or -1 to take it from the first call.
        out_channels: the size of a node's output.
        aggregation: "curvatt" or "curv"; or, without curvature, "attention", "degree" or "mean".
        space: "poincare", "lorentz" or "euclidean".
        c: the space's curvature is −c. The attribute `c` has its current value.
        trainable_c: whether c trains.
        cached: keep the graph of the first call, for training on one fixed graph.
        curvature_transform: "asinh" feeds the MLP asinh κ, rounded to a multiple of 1/64, as the
            method `khgcn` and its benchmarks do. "none" feeds it κ.
        bias_position: "before" aggregating, as in the paper, or "after" it, as in `GCNConv`.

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
        aggregation: AggregationName = "curvatt",
        space: SpaceName = "poincare",
        c: float = 1.0,
        trainable_c: bool = True,
        cached: bool = False,
        curvature_transform: CurvatureTransform = "none",
        bias_position: Literal["before", "after"] = "before",
    ) -> None:
        super().__init__()
        for value, known in (
            (aggregation, get_args(AggregationName)),
            (space, get_args(SpaceName)),
            (curvature_transform, get_args(CurvatureTransform)),
            (bias_position, ("before", "after")),
        ):
            if value not in known:
                raise InputError(f"{value!r} is not one of {', '.join(known)}")
        if isinstance(in_channels, tuple | list):
            raise InputError("CurvatureConv takes no bipartite graph: in_channels is one number")
        if out_channels < 1 or (in_channels < 1 and in_channels != -1):
            raise InputError(
                "in_channels and out_channels must be at least 1. "
                "in_channels=-1 takes the size from the first input"
            )
        self.out_channels, self.cached = out_channels, cached
        self.curvature_transform, self.bias_position = curvature_transform, bias_position
        lazy = in_channels == -1
        self.linear = LazyLinear(out_channels) if lazy else Linear(in_channels, out_channels)
        self.convolution = Convolution(out_channels, make_space(space, c, trainable_c), aggregation)
        self._neighbours: Neighbours | None = None

    @property
    def in_channels(self) -> int:
        """The size of a node's input, or -1 while that is unknown."""
        weight = self.linear.weight
        return -1 if isinstance(weight, nn.UninitializedParameter) else len(weight)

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
        """The new tangent vector of each node. See the class's "Shapes" for the arguments."""
        self._check_features(x)
        product = self._multiply(x)
        with torch.autocast(x.device.type, enabled=False):
            u, convolution = at_least_float32(product), self.convolution
            neighbours = self._neighbours_for(u, edge_index, curvature)
            if self.bias_position == "after":
                return convolution.add_bias(convolution(u, neighbours)).to(product.dtype)
            return convolution(convolution.add_bias(u), neighbours).to(product.dtype)

    def __repr__(self) -> str:
        return f"CurvatureConv({self.in_channels}, {self.out_channels})"

    def _check_features(self, x: Tensor) -> None:
        if isinstance(x, tuple | list):
            raise InputError("CurvatureConv takes no bipartite graph: x is one tensor, not a pair")
        if not (isinstance(x, Tensor) and x.is_floating_point()):
            found = x.dtype if isinstance(x, Tensor) else type(x).__name__
            raise InputError(f"x must be a tensor of floating-point numbers, not {found}")
        if x.ndim != 2 or self.in_channels not in (-1, x.shape[1]):
            width = "features" if self.in_channels == -1 else self.in_channels
            raise InputError(f"x must be (nodes, {width}), not {tuple(x.shape)}")

    def _multiply(self, x: Tensor) -> Tensor:
        """W·xᵢ for each node."""
        if isinstance(self.linear, LazyLinear):
            self.linear.initialize_parameters(x)
        if x.layout == torch.strided:
            return self.linear(x)
        if x.layout != torch.sparse_csr:
            x = x.to_sparse_coo().coalesce()
            indptr = _indptr(x.indices()[0].bincount(minlength=len(x)))
            rows = SparseRows(indptr, x.indices()[1].int(), x.values())
        else:
            rows = SparseRows(x.crow_indices().int(), x.col_indices().int(), x.values())
        weight = at_least_float32(self.linear.weight)
        product = backend(weight).weighted_sum(rows, rows.values.to(weight.dtype), weight)
        return product.to(self.linear.weight.dtype)

    def _neighbours_for(self, u: Tensor, edge_index: Tensor, curvature: Tensor) -> Neighbours:
        if self._neighbours is not None and _suits(self._neighbours, u):
            return self._neighbours
        _check_edge_index(len(u), edge_index)
        _check_curvature(curvature, edge_index)
        curvature = curvature.flatten().to(u.dtype)
        if self.curvature_transform == "asinh":
            curvature = _rounded_asinh(curvature)
        neighbours = _with_self_loops(len(u), edge_index, curvature)
        self._neighbours = neighbours if self.cached and not curvature.requires_grad else None
        return neighbours


class AddCurvature:
    """Give a `Data` object `edge_curvature`: one value for each column of its `edge_index`.

    Apply it after a link split, never before. An edge's curvature depends on the edges around it,
    so values that were computed on the whole graph would give the held-out edges away.

    The graph is read as undirected and unweighted, and a self-loop gets 0.

    Args:
        method: "ollivier", "lin-lu-yau", "sinkhorn", "jaccard", "forman" or "balanced-forman".
        alpha: the share of a node's mass that stays on it, for "ollivier" and "sinkhorn".
        jobs: the number of threads, by default one for each core.
    """

    def __init__(
        self, method: CurvatureMethod = "ollivier", alpha: float = 0.5, *, jobs: int | None = None
    ) -> None:
        self.method, self.alpha, self.jobs = method, alpha, jobs

    def __call__(self, data: Any) -> Any:
        """A shallow copy of `data` with its curvature. A link split's parts each get their own."""
        if isinstance(data, tuple | list):
            return type(data)(map(self, data))
        n = data.num_nodes
        _check_edge_index(n, getattr(data, "edge_index", None))
        pairs = data.edge_index.cpu().numpy().T
        not_loop = pairs[:, 0] != pairs[:, 1]
        keys, first, edge = np.unique(
            pair_keys(pairs[not_loop], n), return_index=True, return_inverse=True
        )
        edges = np.column_stack(np.divmod(keys, n)).astype(np.int32)
        graph = Graph(np.arange(n).astype(object), edges, first, np.zeros(len(edges), bool))
        values = np.zeros(len(pairs), np.float32)
        values[not_loop] = edge_curvature(graph, self.method, self.alpha, jobs=self.jobs)[edge]
        data = copy.copy(data)
        data.edge_curvature = torch.from_numpy(values).to(data.edge_index.device)
        return data

    def __repr__(self) -> str:
        return f"AddCurvature(method={self.method!r}, alpha={self.alpha})"


def _check_edge_index(n: int, edge_index: object) -> None:
    if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
        raise InputError(
            "edge_index must be a dense (2, edges) tensor. "
            "Sparse adjacency matrices and heterogeneous graphs are not supported"
        )
    if edge_index.ndim != 2 or len(edge_index) != 2 or edge_index.is_floating_point():
        raise InputError(f"edge_index must be (2, edges) integers, not {tuple(edge_index.shape)}")
    if ((edge_index < 0) | (edge_index >= n)).any():
        raise InputError(f"edge_index names a node outside 0 to {n - 1}")


def _check_curvature(curvature: object, edge_index: Tensor) -> None:
    if not isinstance(curvature, Tensor):
        raise InputError("curvature must be a tensor, such as AddCurvature's edge_curvature")
    if curvature.shape not in (edge_index.shape[1:], (edge_index.shape[1], 1)):
        raise InputError(
            f"curvature has shape {tuple(curvature.shape)}, but edge_index has "
            f"{edge_index.shape[1]} columns. Apply AddCurvature after any step that changes edges"
        )


def _rounded_asinh(curvature: Tensor) -> Tensor:
    """asinh κ, rounded as `Sampler` rounds it. A gradient passes straight through the rounding."""
    exact = curvature.asinh()
    rounded = (exact.detach() * CURVATURE_RESOLUTION).round() / CURVATURE_RESOLUTION
    return rounded + (exact - exact.detach())


def _suits(neighbours: Neighbours, u: Tensor) -> bool:
    """The kernels check no bounds, so a cached graph serves only as many nodes as it has."""
    cached = neighbours.curvatures
    return (len(neighbours), cached.device, cached.dtype) == (len(u), u.device, u.dtype)


def _indptr(row_lengths: Tensor) -> Tensor:
    return torch.cat([row_lengths.new_zeros(1), row_lengths.cumsum(0)]).int()


def _with_self_loops(n: int, edge_index: Tensor, curvature: Tensor) -> Neighbours:
    not_loop = edge_index[0] != edge_index[1]
    loops = torch.arange(n, device=edge_index.device).expand(2, n)
    sources, targets = torch.cat([loops, edge_index[:, not_loop]], 1)
    order = targets.argsort(stable=True)
    curvature = torch.cat([curvature.new_zeros(n), curvature[not_loop]])[order]
    if not curvature.isfinite().all():
        raise InputError("curvature must be finite")
    if curvature.requires_grad:  # equal values still need a gradient each
        distinct, index = curvature, torch.arange(len(order), device=order.device)
    else:
        distinct, index = curvature.unique(return_inverse=True)
    degrees, ones = targets.bincount(minlength=n), torch.ones_like(curvature)
    return Neighbours(
        _indptr(degrees), sources[order].int(), ones, degrees.to(ones.dtype), distinct, index.int()
    )

"""From a node's inputs to its branches, and from those to a score for each label."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from hyperbranch.data.stored import Array
from hyperbranch.geometry.lorentz import lorentz_exp0
from hyperbranch.geometry.space import dot, norm
from hyperbranch.models.khime.context import COUNTS, Context
from hyperbranch.models.khime.settings import KhimeSettings
from hyperbranch.nn.convolution import Convolution
from hyperbranch.nn.curved import make_space
from hyperbranch.nn.fused import backend
from hyperbranch.nn.linear import Linear, dropout
from hyperbranch.nn.sampler import Sampler
from hyperbranch.nn.sparse import SparseRows, as_input


class _Minimum(torch.autograd.Function):
    """The minimum along axis 1, at a third of the cost of PyTorch's, which finds indices too."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        minimum = values.amin(1)
        ctx.save_for_backward(values, minimum)
        return minimum

    @staticmethod
    def backward(ctx: Any, d_minimum: Tensor) -> Tensor:
        values, minimum = ctx.saved_tensors
        is_minimum = torch.eq(values, minimum[:, None], out=torch.empty_like(values))
        return is_minimum.mul_(d_minimum[:, None])


class _InputLayer(nn.Module):
    """A linear map of what is known of a node: its bag of labels, and its dense features."""

    def __init__(self, context: Context, width: int, device: str) -> None:
        super().__init__()
        self.context, self.device = context, device
        self.bag = Linear(2 * len(context.labels), width)
        self.dense = nn.Linear(sum(each.shape[1] for each in context.coordinates) + COUNTS, width)
        nn.init.normal_(self.bag.weight, std=0.3)

    def forward(self, nodes: Array, direct: csr_array, closed: csr_array) -> Tensor:
        bag, dense = self.context.bag(direct, closed), self.context.node_features(nodes, direct)
        return self.bag(as_input(bag, self.device)) + self.dense(as_input(dense, self.device))


class KhimeNetwork(nn.Module):
    """score = bias − scale·(distance to the nearest branch) + gates·(pair features), for each head.

    A label's point is the sum of one step for each of its ancestors, so that a rare label starts
    beside its parents.
    """

    def __init__(self, context: Context, settings: KhimeSettings, device: str) -> None:
        super().__init__()
        self.context, self.settings, self.device = context, settings, device
        labels, hidden = len(context.labels), settings.hidden
        message = context.constants.message_width
        width = hidden + message * bool(settings.layers)
        self.own = _InputLayer(context, hidden, device)
        self.around = _InputLayer(context, message, device) if settings.layers else None
        self.convolutions = nn.ModuleList(
            Convolution(message, make_space(settings.space, 1.0, True), "curvatt")
            for _ in range(settings.layers)
        )
        self.to_branches = nn.Linear(width, settings.branches * settings.dim)
        self.to_gates = nn.Linear(width, 2 * (context.n_pair_features + 1))
        self.steps = nn.Parameter(torch.randn(labels, settings.dim) * 0.3 / settings.dim**0.5)
        self.bias = nn.Parameter(torch.zeros(2, labels))
        self.log_scale = nn.Parameter(torch.ones(2, 1))
        self._lineages = self._ancestor_weights(context.ancestors)
        self._sampler = (
            Sampler(context.problem.graph, context.curvature, device) if settings.layers else None
        )

    def forward(
        self,
        nodes: Array,
        direct: csr_array,
        closed: csr_array,
        rng: np.random.Generator | None = None,
    ) -> Tensor:
        """(nodes, 2, labels) logits for nodes of which these annotations are known."""
        hidden = self.encode(nodes, direct, closed, rng)
        gates = self.to_gates(hidden).view(len(nodes), 2, -1)
        features = torch.from_numpy(self.context.pair_features(nodes, closed)).to(self.device)
        distances = self.distances(self.branches(hidden), self.labels())
        logits = torch.baddbmm(self.bias + gates[..., -1:], gates[..., :-1], features)
        return torch.addcmul(logits, distances[:, None], -self.log_scale.exp())

    def encode(
        self,
        nodes: Array,
        direct: csr_array,
        closed: csr_array,
        rng: np.random.Generator | None = None,
    ) -> Tensor:
        """(nodes, width). The nodes are distinct. With `rng`, their neighbours are sampled."""
        parts = [self.own(nodes, direct, closed)]
        if self.around is not None and self._sampler is not None:
            blocks = self._sampler.hops(nodes, self.settings.layers, self.settings.neighbours, rng)
            sources = blocks[0].sources
            direct = sparse.vstack([direct, self.context.direct[sources[len(nodes) :]]], "csr")
            messages = self.around(sources, direct, self.context.close(direct))
            for convolution, block in zip(self.convolutions, blocks, strict=True):
                messages = convolution(convolution.add_bias(messages), block.neighbours)  # type: ignore[operator]
            parts.append(messages)
        return dropout(functional.gelu(torch.cat(parts, 1)), self.settings.dropout, self.training)

    def branches(self, hidden: Tensor) -> Tensor:
        """(nodes, branches, dim) tangent vectors, of one length within a node.

        Otherwise the branch next to the origin is soon the nearest to every label, and the others
        never train.
        """
        free = self.to_branches(hidden).view(len(hidden), -1, self.settings.dim)
        lengths = norm(free).clamp_min(1e-6)
        return self._clip_radius(free * (lengths.mean(1, keepdim=True) / lengths))

    def labels(self, ancestors: csr_array | None = None) -> Tensor:
        """(labels, dim) tangent vectors of the known labels, or of any with these ancestors."""
        rows = self._lineages if ancestors is None else self._ancestor_weights(ancestors)
        return self._clip_radius(backend(self.steps).weighted_sum(rows, rows.values, self.steps))

    def distances(self, branches: Tensor, labels: Tensor) -> Tensor:
        """(nodes, labels) from each node's nearest branch, rounded off where d has a cusp.

        That is log cosh d, or √(1 + d²) in flat space. Both soon rise as d does.
        """
        products = self.products(branches, labels)
        minimum = products[:, 0] if products.shape[1] == 1 else _Minimum.apply(products)
        return (minimum + 1).sqrt() if self.settings.space == "euclidean" else minimum.log()

    def products(self, first: Tensor, second: Tensor) -> Tensor:
        """cosh d, or d² in flat space, from each row of `first` to each of `second`."""
        if self.settings.space == "euclidean":
            left = [dot(first, first), torch.ones_like(first[..., :1]), first]
            right = [torch.ones_like(second[:, :1]), dot(second, second), -2 * second]
            return torch.cat(left, -1) @ torch.cat(right, 1).T
        first, second = (lorentz_exp0(v, v.new_ones(())) for v in (first, second))
        return first @ torch.cat([second[:, :1], -second[:, 1:]], 1).T

    def _clip_radius(self, v: Tensor) -> Tensor:
        if self.settings.space == "euclidean":
            return v
        radius = self.context.constants.max_radius
        return v * (radius / norm(v).clamp_min(radius))

    def _ancestor_weights(self, ancestors: csr_array) -> Tensor | SparseRows:
        """Each ancestor's part in a label's point."""
        counts, exponent = np.diff(ancestors.indptr), self.context.constants.depth_exponent
        weights = np.repeat(counts, counts).astype(np.float32) ** -exponent
        rows = csr_array((weights, ancestors.indices, ancestors.indptr), ancestors.shape)
        return as_input(rows, self.device)

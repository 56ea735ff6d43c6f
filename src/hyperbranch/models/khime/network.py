"""From a node's inputs to its branches, and from those to a score for each label."""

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
from hyperbranch.models.khime.terms import Terms
from hyperbranch.nn.convolution import Convolution
from hyperbranch.nn.curved import make_space
from hyperbranch.nn.fused import backend
from hyperbranch.nn.linear import Linear, dropout
from hyperbranch.nn.sampler import Sampler
from hyperbranch.nn.sparse import SparseRows, as_input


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

    def forward(self, terms: Terms[Tensor], pair_features: csr_array) -> Tensor:
        """(nodes, 2, labels) logits."""
        left, right, gates, bias, scales = terms
        features = torch.from_numpy(pair_features.toarray()).to(self.device)
        features = features.view(len(left), -1, len(right))
        logits = torch.baddbmm(bias + gates[..., -1:], gates[..., :-1], features)
        return torch.addcmul(logits, self.distances(left, right)[:, None], -scales)

    def terms(
        self,
        nodes: Array,
        direct: csr_array,
        closed: csr_array,
        rng: np.random.Generator | None = None,
    ) -> Terms[Tensor]:
        """For nodes of which these annotations are known."""
        hidden = self.encode(nodes, direct, closed, rng)
        gates = self.to_gates(hidden).view(len(nodes), 2, -1)
        left, right = self.factors(self.branches(hidden), self.labels())
        return Terms(left, right, gates, self.bias, self.log_scale.exp())

    @torch.no_grad()
    def known_terms(self, nodes: Array) -> Terms[Array]:
        """The same as arrays, from all the nodes' annotations and neighbours."""
        terms = self.terms(nodes, self.context.direct[nodes], self.context.closure[nodes])
        return Terms(*(np.ascontiguousarray(each.detach()) for each in terms))

    @torch.no_grad()
    def active_branches(self, nodes: Array) -> tuple[Array, Array]:
        """The branches that are nearest to one of their node's annotations, and the node of each.

        A node without any keeps the branch that is nearest to some label.
        """
        direct = self.context.direct[nodes]
        branches = self.branches(self.encode(nodes, direct, self.context.closure[nodes]))
        left, right = self.factors(branches, self.labels())
        products, (rows, columns) = (left @ right.T).numpy(), direct.nonzero()
        active = np.zeros(branches.shape[:2], bool)
        active[rows, products[rows, :, columns].argmin(1)] = True
        unannotated = np.flatnonzero(~active.any(1))
        active[unannotated, products[unannotated].min(2).argmin(1)] = True
        return branches.numpy()[active], nodes[active.nonzero()[0]]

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
            sources, others = blocks[0].sources, blocks[0].sources[len(nodes) :]
            direct = sparse.vstack([direct, self.context.direct[others]], "csr")
            closed = sparse.vstack([closed, self.context.closure[others]], "csr")
            messages = self.around(sources, direct, closed)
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

    def distances(self, left: Tensor, right: Tensor) -> Tensor:
        """(nodes, labels) from each node's nearest branch, rounded off where d has a cusp.

        That is log cosh d, or √(1 + d²) in flat space. Both soon rise as d does.
        """
        least = (left @ right.T).amin(1)
        return (least + 1).sqrt() if self.settings.space == "euclidean" else least.log()

    def factors(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        """Rows for two sets of tangent vectors. Their products are cosh d, or d² in flat space."""
        if self.settings.space == "euclidean":
            left = [dot(first, first), torch.ones_like(first[..., :1]), first]
            right = [torch.ones_like(second[:, :1]), dot(second, second), -2 * second]
            return torch.cat(left, -1), torch.cat(right, 1)
        first, second = (lorentz_exp0(v, v.new_ones(())) for v in (first, second))
        return first, torch.cat([second[:, :1], -second[:, 1:]], 1)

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

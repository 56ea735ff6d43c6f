"""The encoder: layers of the one convolution over a graph, whole or in pieces."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.models.features import scaled
from hyperbranch.models.khgcn.settings import GnnSettings
from hyperbranch.nn.convolution import Convolution
from hyperbranch.nn.curved import make_space
from hyperbranch.nn.linear import Linear, dropout
from hyperbranch.nn.sampler import Block, Sampler
from hyperbranch.nn.sparse import SparseRows, as_input

Hop = Callable[[Convolution, Tensor], Tensor]
"""One aggregation, from the vectors of its sources to those of its targets."""

ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU, "none": nn.Identity}


def has_free_vectors(graph: Graph, settings: GnnSettings) -> bool:
    return settings.free_vectors or not reads_features(graph, settings)


def reads_features(graph: Graph, settings: GnnSettings) -> bool:
    return graph.features is not None and settings.layers > 0


def layer_width(settings: GnnSettings) -> int:
    """A linear skip has weights of its own, which share one product with the layer's."""
    return settings.dim * (2 if settings.skip == "linear" and settings.layers else 1)


class Encoder(nn.Module):
    """Gives each node of one graph a tangent vector. The last layer has no activation."""

    def __init__(self, graph: Graph, curvature: Array, settings: GnnSettings, device: str) -> None:
        super().__init__()
        self.settings, self.device = settings, device
        self.sampler = Sampler(graph, curvature, device)
        dim, width = settings.dim, layer_width(settings)
        self.features = self.first = self.free = None
        if graph.features is not None and reads_features(graph, settings):
            self.features = scaled(graph.features, settings.scaling)
            self.first = Linear(graph.features.shape[1], width, settings.dropout)
        if has_free_vectors(graph, settings):
            self.free = nn.Embedding(graph.n_nodes, width, sparse=settings.batch_size > 0)
            nn.init.normal_(self.free.weight, std=0.01)
        self.later = nn.ModuleList(
            Linear(dim, width, settings.dropout) for _ in range(settings.layers - 1)
        )
        spaces = [
            make_space(settings.space, settings.c, settings.trainable_c)
            for _ in range(max(settings.layers, 1))
        ]
        self.space = spaces[-1]
        options = settings.model_dump(include={"aggregation", "heads", "centroid", "edge_dropout"})
        self.convolutions = [Convolution(dim, s, **options) for s in spaces[: settings.layers]]
        self.registered = nn.ModuleList(self.convolutions)
        self.activation = ACTIVATIONS[settings.activation]()

    def all_nodes(self) -> Tensor:
        """(nodes, dim), from all neighbours. With mini-batches each hop runs in blocks."""
        hop = self._hop_in_blocks if self.settings.batch_size else self._hop_at_once
        return self._run(self._start(), [hop] * self._depth)

    def rows_for(self, nodes: Array, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Vectors for training, and the row of each of `nodes` among them."""
        if not self.settings.batch_size:
            return self.all_nodes(), self.sampler.tensor(nodes.astype(np.int32, order="C"))
        wanted, rows = np.unique(nodes, return_inverse=True)
        blocks = self.sampler.hops(wanted, self._depth, self.settings.neighbours, rng)
        start = self._start(blocks[0].sources if blocks else wanted)
        z = self._run(start, [partial(_hop, block) for block in blocks])
        return z, self.sampler.tensor(rows.astype(np.int32, order="C"))

    def first_weights(self) -> dict[str, Array]:
        """The first layer's learned weights, in the order of the adjacency's entries."""
        found: dict[str, list[Array]] = {}
        for convolution in self.convolutions[:1]:
            h = convolution.add_bias(self._start()[:, : self.settings.dim])
            for block in self.sampler.blocks():
                neighbours = block.neighbours
                proper = neighbours.rows != neighbours.columns
                for kind, weights in convolution.learned_weights(
                    self._sources(block, h), neighbours
                ).items():
                    found.setdefault(kind, []).append(weights[proper].cpu().numpy())
        return {kind: np.concatenate(parts) for kind, parts in found.items()}

    @property
    def _depth(self) -> int:
        return self.settings.layers * self.settings.hops

    @cached_property
    def _all_features(self) -> Tensor | SparseRows:
        assert self.features is not None
        return as_input(self.features, self.device)

    def _start(self, nodes: Array | None = None) -> Tensor:
        """The first linear map of some nodes, or of all. A free vector is a row of its weights."""
        parts = []
        if self.first is not None and self.features is not None:
            x = self._all_features if nodes is None else as_input(self.features[nodes], self.device)
            parts.append(self.first(x))
        if self.free is not None:
            free = self.free.weight if nodes is None else self.free(self.sampler.tensor(nodes))
            parts.append(dropout(free, self.settings.dropout, self.training))
        return sum(parts[1:], parts[0])

    def _run(self, u: Tensor, hops: Sequence[Hop]) -> Tensor:
        dim, skip, remaining = self.settings.dim, self.settings.skip, iter(hops)
        for layer, convolution in enumerate(self.convolutions):
            if layer:
                u = self.later[layer - 1](self.activation(u))
            u, own = u.split(dim, 1) if skip == "linear" else (u, u)
            u = convolution.add_bias(u)
            for _ in range(self.settings.hops):
                u = next(remaining)(convolution, u)
            if skip != "none":
                u = u + own[: len(u)]
        return u

    def _sources(self, block: Block, h: Tensor) -> Tensor:
        return h.index_select(0, self.sampler.tensor(block.sources))

    def _hop_at_once(self, convolution: Convolution, h: Tensor) -> Tensor:
        return _hop(self.sampler.whole, convolution, h)

    def _hop_in_blocks(self, convolution: Convolution, h: Tensor) -> Tensor:
        blocks = self.sampler.blocks()
        return torch.cat([_hop(block, convolution, self._sources(block, h)) for block in blocks])


def _hop(block: Block, convolution: Convolution, h: Tensor) -> Tensor:
    return convolution(h, block.neighbours)

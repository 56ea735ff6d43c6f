"""The encoder: a stack of κHGCN's convolutions over one graph, in full batches or mini-batches."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn

from hyperbranch.data.stored import Array
from hyperbranch.models.features import scaled
from hyperbranch.models.khgcn.settings import GnnSettings
from hyperbranch.nn.convolution import Convolution
from hyperbranch.nn.curved import make_space
from hyperbranch.nn.linear import Linear, dropout
from hyperbranch.nn.sampler import Block, Sampler
from hyperbranch.nn.sparse import SparseRows, as_input
from hyperbranch.runtime.parallel import together

Hop = Callable[[Convolution, Tensor], Tensor]
"""One aggregation, from the vectors of its sources to those of its targets."""

ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU, "none": nn.Identity}
NORMALISATIONS = {"none": nn.Identity, "batch": nn.BatchNorm1d, "layer": nn.LayerNorm}


class Encoder(nn.Module):
    """Gives each node of one graph a tangent vector at the origin.

    With A a layer's aggregation, repeated `hops` times, and W′h the skip connection, a layer is

        f(h) = A(W·h ⊕ b) + W′·h

    A plain stack feeds each layer activation(norm(f(h))) of the one before, and the last layer has
    no activation. A residual stack maps its input to `dim` columns, and then repeats

        h ← h + dropout(activation(norm(f(h))))

    as in Luo, Shi and Wu (2024). The κHGCN paper has no skip, normalisation or residual.

    The names of the submodules are the keys of saved weights, and must not change.

    Args:
        sampler: holds the graph and its curvature, and cuts the blocks of neighbours.
        settings: the network's shape.
        input_classes: the number of classes, if known classes are among a node's inputs.
        fitted_nodes: the features are scaled by the statistics of this many first nodes, so that
            appended nodes do not change the scaling. By default all nodes count.
    """

    def __init__(
        self,
        sampler: Sampler,
        settings: GnnSettings,
        *,
        input_classes: int = 0,
        fitted_nodes: int | None = None,
    ) -> None:
        super().__init__()
        self.settings, self.sampler, graph = settings, sampler, sampler.graph
        dim, width, layers = settings.dim, settings.layer_width, settings.layers
        input_width = dim if settings.residual else width
        input_dropout = 0.0 if settings.residual else settings.dropout
        self.features = self.first = self.free = self.classes = None
        if graph.features is not None and settings.reads_features(graph):
            self.features = scaled(graph.features, settings.scaling, fitted_nodes)
            self.first = Linear(graph.features.shape[1], input_width, input_dropout)
        if settings.has_free_vectors(graph):
            self.free = nn.Embedding(graph.n_nodes, input_width, sparse=settings.batch_size > 0)
            nn.init.normal_(self.free.weight, std=0.01)
        if input_classes:
            self.classes = nn.Embedding(1 + input_classes, input_width)  # row 0 is "unknown"
            nn.init.xavier_uniform_(self.classes.weight)
        # In a plain stack, the input's linear map is also the first layer's.
        hidden_layers = range(layers if settings.residual else layers - 1)
        self.later = nn.ModuleList(Linear(dim, width, input_dropout) for _ in hidden_layers)
        normalisation = NORMALISATIONS[settings.normalisation]
        self.norms = nn.ModuleList(normalisation(dim) for _ in hidden_layers)
        spaces = [
            make_space(settings.space, settings.c, settings.trainable_c)
            for _ in range(max(layers, 1))
        ]
        self.space = spaces[-1]
        options = settings.model_dump(include={"aggregation", "heads", "centroid", "edge_dropout"})
        self.convolutions = [Convolution(dim, space, **options) for space in spaces[:layers]]
        self.registered = nn.ModuleList(self.convolutions)
        self.activation = ACTIVATIONS[settings.activation]()

    def all_nodes(self, classes: Array | None = None, sampler: Sampler | None = None) -> Tensor:
        """(nodes, dim), from all neighbours. With mini-batches, each hop runs in blocks.

        `classes` has each node's class as an input, or −1. `sampler` replaces the encoder's own.
        """
        sampler = sampler or self.sampler
        if self.settings.batch_size:
            hop: Hop = partial(_hop_in_blocks, sampler)
        else:
            hop = partial(_hop, sampler.whole)
        return self._stack(self._inputs(None, classes), [hop] * self._depth)

    def rows_for(
        self,
        nodes: Array,
        rng: np.random.Generator,
        classes: Array | None = None,
        sampler: Sampler | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Vectors for a training step, and the row of each of `nodes` among them."""
        sampler = sampler or self.sampler
        if not self.settings.batch_size:
            z, rows = self.all_nodes(classes, sampler), nodes
        else:
            wanted, rows = np.unique(nodes, return_inverse=True)
            blocks = sampler.hops(wanted, self._depth, self.settings.neighbours, rng)
            inputs = self._inputs(blocks[0].sources if blocks else wanted, classes)
            z = self._stack(inputs, [partial(_hop, block) for block in blocks])
        return z, sampler.tensor(rows.astype(np.int32, order="C"))

    def first_layer_weights(self, classes: Array | None = None) -> dict[str, Array]:
        """The first layer's learned weights, in the order of the adjacency's entries."""
        found: dict[str, list[Array]] = {}
        for convolution in self.convolutions[:1]:
            u = self._inputs(None, classes)
            h = (self.later[0](u) if self.settings.residual else u)[:, : self.settings.dim]
            if self.settings.bias_position == "before":
                h = convolution.add_bias(h)
            for block in map(self.sampler.complete, self.sampler.runs()):
                neighbours, sources = block.neighbours, self.sampler.tensor(block.sources)
                not_loop = neighbours.rows != neighbours.columns
                for name, weights in convolution.learned_weights(h[sources], neighbours).items():
                    found.setdefault(name, []).append(weights[not_loop].cpu().numpy())
        return {name: np.concatenate(parts) for name, parts in found.items()}

    @property
    def _depth(self) -> int:
        return self.settings.layers * self.settings.hops

    @cached_property
    def _all_features(self) -> Tensor | SparseRows:
        assert self.features is not None
        return as_input(self.features, self.sampler.device)

    def _inputs(self, nodes: Array | None, classes: Array | None) -> Tensor:
        """The first linear map of some nodes, or of all. A free vector is a row of its weights."""
        sampler, terms = self.sampler, []
        if self.first is not None and self.features is not None:
            if nodes is None:
                terms.append(self.first(self._all_features))
            else:
                terms.append(self.first(as_input(self.features[nodes], sampler.device)))
        if self.free is not None:
            free = self.free.weight
            if nodes is not None:  # for a dense gradient, `index_select` is the faster
                rows = sampler.tensor(nodes).long()
                free = self.free(rows) if self.free.sparse else free.index_select(0, rows)
            terms.append(dropout(free, self.settings.dropout, self.training))
        if self.classes is not None and classes is not None:
            known = classes if nodes is None else classes[nodes]
            terms.append(self.classes(sampler.tensor(known + 1)))
        return sum(terms[1:], terms[0])

    def _stack(self, h: Tensor, hops: Sequence[Hop]) -> Tensor:
        remaining = iter(hops)
        if self.settings.residual:
            for linear, convolution, norm in zip(
                self.later, self.convolutions, self.norms, strict=True
            ):
                update = self.activation(
                    _normalised(norm, self._layer(convolution, linear(h), remaining))
                )
                h = h[: len(update)] + dropout(update, self.settings.dropout, self.training)
            return h
        for layer, convolution in enumerate(self.convolutions):
            if layer:
                h = self.later[layer - 1](self.activation(_normalised(self.norms[layer - 1], h)))
            h = self._layer(convolution, h, remaining)
        return h

    def _layer(self, convolution: Convolution, u: Tensor, hops: Iterator[Hop]) -> Tensor:
        """f(h), from the linear map u of h. Each hop leaves fewer rows in a mini-batch."""
        settings = self.settings
        u, own = u.split(settings.dim, 1) if settings.skip == "linear" else (u, u)
        if settings.bias_position == "before":
            u = convolution.add_bias(u)
        for _ in range(settings.hops):
            u = next(hops)(convolution, u)
        if settings.bias_position == "after":
            u = convolution.add_bias(u)
        return u if settings.skip == "none" else u + own[: len(u)]


def _normalised(norm: nn.Module, h: Tensor) -> Tensor:
    """A batch of one node has no variance, and PyTorch refuses to train on it."""
    return norm(h.expand(2, -1))[:1] if len(h) == 1 else norm(h)


def _hop(block: Block, convolution: Convolution, h: Tensor) -> Tensor:
    return convolution(h, block.neighbours)


def _hop_in_blocks(sampler: Sampler, convolution: Convolution, h: Tensor) -> Tensor:
    has_gradients = torch.is_grad_enabled()

    def hop(targets: Array) -> Tensor:
        block = sampler.complete(targets)
        with torch.set_grad_enabled(has_gradients):  # each thread has its own such switch
            return _hop(block, convolution, h.index_select(0, sampler.tensor(block.sources)))

    return torch.cat(together(*(partial(hop, targets) for targets in sampler.runs())))

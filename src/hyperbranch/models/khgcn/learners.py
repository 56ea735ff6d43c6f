"""The losses that train the encoder, for links and for classes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hyperbranch.data.graph import Graph
from hyperbranch.data.links import Links
from hyperbranch.data.problems import ClassProblem, Pairs
from hyperbranch.data.stored import Array
from hyperbranch.metrics.links import auroc, validation_auroc
from hyperbranch.models.khgcn.network import Encoder
from hyperbranch.models.khgcn.settings import GnnClassSettings, GnnLinkSettings, GnnSettings
from hyperbranch.nn.decoders import (
    ClassDecoder,
    fermi_dirac_loss,
    softmax_loss,
    tie_broken_accuracy,
)
from hyperbranch.numerics.sampling import append_non_edges
from hyperbranch.runtime import workers
from hyperbranch.training.loop import Learner, in_batches

_MIN_CLOSE_EDGES = 2048
"""κHC takes at least so many edges in a mini-batch."""
_FOLDS = 4
_GROUP = 512
"""So many nodes share their negatives."""


def link_loss(encoder: Encoder, z: Tensor, pairs: Tensor, links: int) -> Tensor:
    squared, settings = encoder.space.squared_distances(z, pairs), encoder.settings
    return fermi_dirac_loss(squared, links, settings.radius, settings.temperature)


class _GnnLearner(Learner):
    settings: GnnSettings

    def schedule(self, done: float) -> float:
        return (1 + math.cos(math.pi * done)) / 2 if self.settings.schedule == "cosine" else 1.0

    def _batches(self, examples: Array, masking: float, rng: np.random.Generator) -> list[Array]:
        """With masking, a batch holds at most that share of the examples. The rest are inputs."""
        size = self.settings.batch_size
        if not masking:
            return in_batches(examples, size, rng)
        masked = math.ceil(masking * len(examples))
        if size:
            return in_batches(examples, min(size, masked), rng)
        return [rng.choice(examples, masked, replace=False)]


class LinkLearner(_GnnLearner):
    """The Fermi–Dirac loss over edges and as many random non-edges.

    With `edge_masking`, the edges that a step scores carry no messages in it, just as held-out
    edges carry none. Non-edges are drawn from `among`: any pair of a graph's nodes, or only the
    possible pairs of `Links`.
    """

    metric = "auroc"

    def __init__(
        self,
        encoder: Encoder,
        among: Graph | Links,
        validation: Pairs | None,
        edge_masking: float = 0.0,
    ) -> None:
        super().__init__()
        self.encoder, self.settings, self.graph = encoder, encoder.settings, encoder.sampler.graph
        self.among, self.validation, self.edge_masking = among, validation, edge_masking

    def batches(self, rng: np.random.Generator) -> list[Array]:
        return self._batches(np.arange(self.graph.n_edges), self.edge_masking, rng)

    def forward(self, batch: Array, rng: np.random.Generator) -> Tensor:
        pairs = append_non_edges(self.among, self.graph.edges[batch], rng)
        sampler = self.encoder.sampler.without(batch) if self.edge_masking else None
        z, rows = self.encoder.rows_for(pairs, rng, sampler=sampler)
        return link_loss(self.encoder, z, rows, len(batch))

    def validate(self) -> float | None:
        return validation_auroc(self.validation, self._score_pairs)

    def _score_pairs(self, pairs: Array) -> Array:
        ends = self.encoder.sampler.tensor(pairs.T.astype(np.int32, order="C"))
        return -self.encoder.space.squared_distances(self.encoder.all_nodes(), ends).cpu().numpy()


class RankingLearner(LinkLearner):
    """A softmax in which each end of an edge must pick the other end from among random nodes.

    Nodes of one kind form groups, and a group shares `negatives` nodes of the kinds that it links
    to. The learning rate falls over a fixed number of steps, and the last is nearly always the
    best. So held-out pairs are scored only if a `patience` below `epochs` asks for it.

    Half of a batch's edges would still reach most of its nodes, so workers share the groups.
    """

    settings: GnnLinkSettings
    among: Links
    divides_batches = True

    def __init__(
        self, encoder: Encoder, links: Links, validation: Pairs | None, settings: GnnLinkSettings
    ) -> None:
        undirected = replace(links, graph=replace(links.graph, directions=None))
        validation = validation if 0 < (settings.patience or 0) < settings.epochs else None
        super().__init__(encoder, undirected, validation, settings.edge_masking)
        self.register_buffer("ranks", torch.ones(()))  # no checkpoint of the other loss fits this
        if encoder.free is not None:
            encoder.free.sparse = False  # the neighbours of a batch reach most of the rows

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Free vectors take larger steps, and have a normal prior against the sum of the losses."""
        if self.encoder.free is None:
            return super().parameter_groups()
        free, settings = self.encoder.free.weight, self.settings
        unit = 2 if settings.space == "poincare" else 1  # the distance that a unit vector covers
        decay = settings.free_penalty * unit**2 / self.graph.n_edges
        return [
            {"params": [each for each in self.parameters() if each is not free]},
            {"params": [free], "lr": settings.free_rate / unit, "weight_decay": decay},
        ]

    def forward(self, batch: Array, rng: np.random.Generator) -> Tensor:
        edges, tensor = self.graph.edges.take(batch, axis=0), self.encoder.sampler.tensor
        groups = self._groups(np.flatnonzero(np.bincount(edges.ravel())), rng)
        negatives = self.among.draw_targets(groups[:, :1].repeat(self.settings.negatives, 1), rng)
        row_of = np.full(self.graph.n_nodes, -1, np.int32)
        row_of[groups.ravel()] = np.arange(groups.size)
        own = np.split(np.arange(len(groups)), workers.count())[workers.rank()]
        groups, negatives = groups[own], negatives[own]
        group_of, place_of = np.divmod(row_of[negatives], _GROUP)
        selves = np.where(group_of == own[:, None], place_of, -1)

        sampler = self.encoder.sampler.without(batch) if self.edge_masking else None
        z, rows = self.encoder.rows_for(np.append(groups, negatives), rng, sampler=sampler)
        points, factors = self.encoder.space.for_chords(z.index_select(0, rows.long()))
        return softmax_loss(points, factors, tensor(row_of.take(edges.T)), tensor(selves))

    def _groups(self, nodes: Array, rng: np.random.Generator) -> Array:
        """(groups, `_GROUP`) the nodes in random order, in equally many groups for each worker.

        Repeats fill each kind's last group. Of a repeated node, only the last place counts.
        """
        nodes, kinds = rng.permutation(nodes).astype(np.int32), self.graph.kinds
        parts = [nodes] if kinds is None else [nodes[kinds[nodes] == k] for k in np.unique(kinds)]
        groups = np.vstack([np.resize(part, (-(-len(part) // _GROUP), _GROUP)) for part in parts])
        return np.resize(groups, (len(groups) + -len(groups) % workers.count(), _GROUP))


class ClassLearner(_GnnLearner):
    """Cross-entropy, plus `homophily` times κHC.

    κHC, the paper's curvature-based homophily constraint, is the link loss over the edges whose
    curvature is above `homophily_threshold`. Its negatives here are random non-edges only.

    With `class_masking`, the training classes are inputs too, except those that a step predicts,
    as in UniMP (Shi et al. 2021).
    """

    settings: GnnClassSettings

    def __init__(
        self, encoder: Encoder, problem: ClassProblem, curvature: Array, settings: GnnClassSettings
    ) -> None:
        super().__init__()
        self.encoder, self.problem, self.settings = encoder, problem, settings
        self.metric = settings.stop_on
        is_close = (curvature > settings.homophily_threshold) & (settings.homophily > 0)
        self.close_edges = problem.graph.edges[is_close]
        self.decoder = ClassDecoder(
            settings.dim, len(problem.names), settings.decoder_layers, settings.dropout
        )

    def batches(self, rng: np.random.Generator) -> list[Array]:
        return self._batches(self.problem.train, self.settings.class_masking, rng)

    def forward(self, batch: Array, rng: np.random.Generator) -> Tensor:
        edges = self._sample_close_edges(rng)
        pairs = append_non_edges(self.problem.graph, edges, rng)
        nodes = np.concatenate([batch, pairs.ravel()])
        z, rows = self.encoder.rows_for(nodes, rng, self.input_classes(batch))
        logits = self.decoder(z.index_select(0, rows[: len(batch)]))
        loss = functional.cross_entropy(logits, self._true_classes(batch))
        if not len(edges):
            return loss
        constraint = link_loss(self.encoder, z, rows[len(batch) :].view(2, -1), len(edges))
        return loss + self.settings.homophily * constraint

    def validate(self) -> float | None:
        nodes = self.problem.validation
        if not len(nodes):
            return None
        z = self.encoder.all_nodes(self.input_classes())
        logits = self.decoder(z[self.encoder.sampler.tensor(nodes.copy())])
        true = self._true_classes(nodes)
        if self.settings.stop_on == "auroc" and len(present := true.unique()) > 1:
            scores, classes = logits.log_softmax(1).cpu().numpy(), self.problem.classes[nodes]
            return float(np.mean([auroc(classes == k, scores[:, k]) for k in present.tolist()]))
        return tie_broken_accuracy(logits, true)

    def network(self) -> nn.Module:
        """The parts that a prediction needs."""
        return nn.ModuleDict({"encoder": self.encoder, "decoder": self.decoder})

    def input_classes(self, masked: Array | None = None) -> Array | None:
        """Each training node's class, and −1 for `masked` and all other nodes."""
        if not self.settings.class_masking:
            return None
        classes, train = np.full(self.problem.graph.n_nodes, -1), self.problem.train
        classes[train] = self.problem.classes[train]
        if masked is not None:
            classes[masked] = -1
        return classes

    def embed(self) -> Tensor:
        """(nodes, dim). A training node's vector comes from a pass that masks its own class."""
        z = self.encoder.all_nodes(self.input_classes())
        if self.settings.class_masking:
            shuffled = np.random.default_rng(0).permutation(self.problem.train)
            for fold in np.array_split(shuffled, _FOLDS):
                z[fold] = self.encoder.all_nodes(self.input_classes(fold))[fold]
        return z

    def _true_classes(self, nodes: Array) -> Tensor:
        return self.encoder.sampler.tensor(self.problem.classes[nodes])

    def _sample_close_edges(self, rng: np.random.Generator) -> Array:
        size = max(self.settings.batch_size, _MIN_CLOSE_EDGES)
        if not self.settings.batch_size or len(self.close_edges) <= size:
            return self.close_edges
        return self.close_edges[rng.integers(len(self.close_edges), size=size)]

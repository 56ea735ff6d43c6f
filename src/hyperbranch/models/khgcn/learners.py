"""The losses that train the encoder, for links and for classes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import ClassProblem, Pairs
from hyperbranch.data.stored import Array
from hyperbranch.metrics.links import auroc
from hyperbranch.models.khgcn.network import Encoder
from hyperbranch.models.khgcn.settings import GnnClassSettings
from hyperbranch.nn.decoders import ClassDecoder, fermi_dirac_loss
from hyperbranch.training.loop import Learner, in_batches

_FEWEST_CLOSE_EDGES = 2048


def with_non_edges(graph: Graph, edges: Array, rng: np.random.Generator) -> Array:
    """(2, pairs): the edges, then as many random pairs, less those that are no non-edges."""
    drawn = rng.integers(graph.n_nodes, size=(2, len(edges)), dtype=np.int32)
    if len(edges):
        drawn = drawn[:, (graph.adjacency[drawn[0], drawn[1]] == 0) & (drawn[0] != drawn[1])]
    return np.hstack([edges.T, drawn])


def link_loss(encoder: Encoder, z: Tensor, pairs: Tensor, links: int) -> Tensor:
    squared, settings = encoder.space.squared_distances(z, pairs), encoder.settings
    return fermi_dirac_loss(squared, links, settings.radius, settings.temperature)


class LinkLearner(Learner):
    metric = "auroc"

    def __init__(self, encoder: Encoder, graph: Graph, validation: Pairs | None) -> None:
        super().__init__()
        self.encoder, self.graph = encoder, graph
        usable = validation is not None and 0 < validation.linked.sum() < len(validation.linked)
        self.validation = validation if usable else None

    def batches(self, rng: np.random.Generator) -> list[Array]:
        return in_batches(self.graph.edges, self.encoder.settings.batch_size, rng)

    def forward(self, batch: Array, rng: np.random.Generator) -> Tensor:
        z, pairs = self.encoder.rows_for(with_non_edges(self.graph, batch, rng), rng)
        return link_loss(self.encoder, z, pairs, len(batch))

    def validate(self) -> float | None:
        if self.validation is None:
            return None
        pairs = self.encoder.sampler.tensor(self.validation.nodes.T.astype(np.int32, order="C"))
        squared = self.encoder.space.squared_distances(self.encoder.all_nodes(), pairs)
        return auroc(self.validation.linked, -squared.cpu().numpy())


class ClassLearner(Learner):
    """Cross-entropy, plus κHC: the link loss over the `close` edges, those of high curvature."""

    metric = "accuracy"

    def __init__(
        self, encoder: Encoder, problem: ClassProblem, close: Array, settings: GnnClassSettings
    ) -> None:
        super().__init__()
        self.encoder, self.problem, self.close, self.settings = encoder, problem, close, settings
        self.decoder = ClassDecoder(
            settings.dim, len(problem.names), settings.decoder_layers, settings.dropout
        )

    def batches(self, rng: np.random.Generator) -> list[Array]:
        return in_batches(self.problem.train, self.settings.batch_size, rng)

    def forward(self, batch: Array, rng: np.random.Generator) -> Tensor:
        close = self._close_edges(rng)
        pairs = with_non_edges(self.problem.graph, close, rng)
        z, rows = self.encoder.rows_for(np.concatenate([batch, pairs.ravel()]), rng)
        logits = self.logits(z.index_select(0, rows[: len(batch)]))
        loss = functional.cross_entropy(logits, self._classes(batch))
        if not len(close):
            return loss
        constraint = link_loss(self.encoder, z, rows[len(batch) :].view(2, -1), len(close))
        return loss + self.settings.homophily * constraint

    def validate(self) -> float | None:
        """Accuracy. The true classes' mean probability breaks ties, as if it were one more node."""
        nodes = self.problem.validation
        if not len(nodes):
            return None
        logits = self.logits(self.encoder.all_nodes()[self.encoder.sampler.tensor(nodes.copy())])
        classes = self._classes(nodes)
        confidence = logits.softmax(1).gather(1, classes[:, None]).mean()
        return ((logits.argmax(1) == classes).sum() + confidence).item() / (len(nodes) + 1)

    def logits(self, z: Tensor) -> Tensor:
        return self.decoder(z)

    def _classes(self, nodes: Array) -> Tensor:
        return torch.as_tensor(self.problem.classes[nodes], device=self.encoder.device)

    def _close_edges(self, rng: np.random.Generator) -> Array:
        most = max(self.settings.batch_size, _FEWEST_CLOSE_EDGES)
        if not self.settings.batch_size or len(self.close) <= most:
            return self.close
        return self.close[rng.integers(len(self.close), size=most)]

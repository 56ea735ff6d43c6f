"""`poincare` and `lorentz`, for links and for labels. Nodes and labels form one graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.embedding import Embedding
from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import LabelProblem, LinkProblem
from hyperbranch.data.stored import Array
from hyperbranch.data.taxonomy import Taxonomy
from hyperbranch.models.base import LabelModel
from hyperbranch.models.nickel_kiela.training import NickelKielaSettings, embed
from hyperbranch.models.shallow.epochs import Curves
from hyperbranch.models.shallow.points import PointLinks, Points
from hyperbranch.training.run import Run


class NickelKielaLinkSettings(NickelKielaSettings):
    hierarchy: bool = False
    """Read each row as child → ancestor, and hold none out."""


@dataclass(frozen=True, eq=False)
class NickelKielaLinks(PointLinks, stored_as="SoftmaxLinks"):
    labels: Array | None = None

    settings_class = NickelKielaLinkSettings

    @classmethod
    def holds_out(cls, settings: NickelKielaLinkSettings) -> bool:
        return not settings.hierarchy

    @classmethod
    def memory(cls, problem: LinkProblem, settings: NickelKielaLinkSettings) -> int:
        return 32 * problem.graph.n_nodes * settings.dim

    @classmethod
    def fit(cls, problem: LinkProblem, settings: NickelKielaLinkSettings, run: Run) -> Self:
        graph, taxonomy = problem.graph, problem.taxonomy
        pairs, size = _both_ways(graph.edges), graph.n_nodes
        if settings.hierarchy:
            pairs = np.where(graph.flipped[:, None], graph.edges[:, ::-1], graph.edges)
        if taxonomy is not None and problem.direct is not None:
            pairs = np.vstack([pairs, _label_pairs(graph, taxonomy, problem.direct)])
            size += taxonomy.n_labels
        tangents, history = embed(pairs, size, settings, run, problem.validation)
        nodes, labels = np.split(tangents, [graph.n_nodes])
        return cls(nodes, False, history, labels if len(labels) else None)

    def embedding(self, problem: LinkProblem) -> Embedding:
        return Embedding(1.0, nodes=self.tangents, labels=self.labels)


@dataclass(frozen=True, eq=False)
class NickelKielaLabels(LabelModel, stored_as="SoftmaxLabels"):
    """A label's score is minus its distance from the node."""

    nodes: Array
    labels: Array
    history: Curves

    settings_class = NickelKielaSettings

    @classmethod
    def memory(cls, problem: LabelProblem, settings: NickelKielaSettings) -> int:
        return 32 * (problem.graph.n_nodes + problem.taxonomy.n_labels) * settings.dim

    @classmethod
    def fit(cls, problem: LabelProblem, settings: NickelKielaSettings, run: Run) -> Self:
        graph, taxonomy = problem.graph, problem.taxonomy
        pairs = np.vstack([_both_ways(graph.edges), _label_pairs(graph, taxonomy, problem.direct)])
        tangents, history = embed(pairs, graph.n_nodes + taxonomy.n_labels, settings, run)
        return cls(tangents[: graph.n_nodes], tangents[graph.n_nodes :], history)

    def scores(self, problem: LabelProblem, nodes: Array) -> Array:
        return (
            Points.from_tangents(self.nodes[nodes])
            .similarity_matrix(self._labels)
            .astype(np.float32)
        )

    scores_children = True

    def child_scores(self, parents: Array) -> Array:
        return self._labels[parents].similarity_matrix(self._labels)

    def embedding(self, problem: LabelProblem) -> Embedding:
        return Embedding(1.0, nodes=self.nodes, labels=self.labels)

    def curves(self) -> Curves:
        return self.history

    @cached_property
    def _labels(self) -> Points:
        return Points.from_tangents(self.labels)


def _label_pairs(graph: Graph, taxonomy: Taxonomy, direct: csr_array) -> Array:
    """The closed annotations and the taxonomy's edges, with the labels numbered after the nodes."""
    nodes, labels = taxonomy.close(direct).nonzero()
    annotations = np.column_stack([nodes, labels + graph.n_nodes])
    return _both_ways(np.vstack([annotations, taxonomy.edges + graph.n_nodes]))


def _both_ways(edges: Array) -> Array:
    return np.vstack([edges, edges[:, ::-1]])

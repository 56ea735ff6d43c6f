"""What the network leaves behind for classes and for links, and the steps that the two share."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.sparse import csr_array

from hyperbranch.data.embedding import Embedding, distance_factors
from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import ClassProblem, LinkProblem, Problem
from hyperbranch.data.stored import Array
from hyperbranch.geometry.distance import MAX_RADIUS, cosh_to_squared_distance_
from hyperbranch.models.base import ClassModel, LinkModel
from hyperbranch.models.khgcn import defaults
from hyperbranch.models.khgcn.learners import ClassLearner, LinkLearner
from hyperbranch.models.khgcn.network import Encoder, has_free_vectors, layer_width
from hyperbranch.models.khgcn.settings import GnnClassSettings, GnnLinkSettings, GnnSettings
from hyperbranch.nn.aggregation import AGGREGATIONS
from hyperbranch.ricci.curvature import cached_curvature
from hyperbranch.training.loop import seeded, train
from hyperbranch.training.run import Run

log = logging.getLogger(__name__)

_MOST_WEIGHTED_EDGES = 2_000_000


@dataclass(frozen=True, eq=False)
class _Trained:
    """The network's outputs. They answer every question, so its weights are not kept."""

    points: Embedding
    history: dict[str, list[float]]
    weights: dict[str, csr_array]

    def embedding(self, problem: Problem) -> Embedding:
        return self.points

    def curves(self) -> dict[str, list[float]]:
        return self.history

    def edge_weights(self) -> dict[str, Any]:
        return self.weights


@dataclass(frozen=True, eq=False)
class GnnClasses(_Trained, ClassModel, stored_as="GnnClasses"):
    class_probabilities: Array

    settings_class: ClassVar = GnnClassSettings
    uses_torch: ClassVar = True

    @classmethod
    def fit(cls, problem: ClassProblem, settings: GnnClassSettings, run: Run) -> Self:
        graph, settings = problem.graph, cls.resolve(problem, settings)
        curvature = _curvature(graph, settings, run, needed=settings.homophily > 0)
        close = graph.edges[(curvature > settings.homophily_threshold) & (settings.homophily > 0)]
        with seeded(run):
            encoder = Encoder(graph, curvature, settings, run.device)
            learner = ClassLearner(encoder, problem, close, settings)
        if settings.pretrain and graph.n_edges:
            first = settings.model_copy(update={"epochs": settings.pretrain})
            train(LinkLearner(encoder, graph, None), first, run.part("links"))
        history = train(learner, settings, run)
        with torch.no_grad():
            z = encoder.all_nodes()
            probabilities = learner.logits(z).softmax(1).cpu().numpy()
            return cls(_points(encoder, z), history, _weights(encoder, graph), probabilities)

    @classmethod
    def resolve(cls, problem: ClassProblem, settings: GnnClassSettings) -> GnnClassSettings:
        resolved = defaults.for_classes(problem, settings)
        _announce(problem.graph, settings, resolved)
        return resolved

    @classmethod
    def memory(cls, problem: ClassProblem, settings: GnnClassSettings) -> int:
        return _memory(problem.graph, defaults.for_classes(problem, settings))

    def probabilities(self, problem: ClassProblem) -> Array:
        return self.class_probabilities


@dataclass(frozen=True, eq=False)
class Perceptron(GnnClasses, stored_as="Perceptron"):
    """The same network with no hop, which reads a node's own features alone."""

    @classmethod
    def obstacle(cls, problem: ClassProblem, settings: Any) -> str | None:
        return "needs features (--features FILE)" if problem.graph.features is None else None


@dataclass(frozen=True, eq=False)
class GnnLinks(_Trained, LinkModel, stored_as="GnnLinks"):
    """A pair's score is the logit of the Fermi–Dirac decoder, (r − d²)/t."""

    radius: float
    temperature: float
    max_radius: float = 15.0
    """Longer tangent vectors are shortened to √c‖v‖ = this before they are scored."""

    settings_class: ClassVar = GnnLinkSettings
    uses_torch: ClassVar = True

    @classmethod
    def fit(cls, problem: LinkProblem, settings: GnnLinkSettings, run: Run) -> Self:
        graph, settings = problem.graph, cls.resolve(problem, settings)
        curvature = _curvature(graph, settings, run)
        with seeded(run):
            encoder = Encoder(graph, curvature, settings, run.device)
        history = train(LinkLearner(encoder, graph, problem.validation), settings, run)
        with torch.no_grad():
            points, weights = _points(encoder, encoder.all_nodes()), _weights(encoder, graph)
        return cls(points, history, weights, settings.radius, settings.temperature, MAX_RADIUS)

    @classmethod
    def obstacle(cls, problem: LinkProblem, settings: Any) -> str | None:
        return None if problem.graph.n_edges else "needs at least one edge to learn from"

    @classmethod
    def resolve(cls, problem: LinkProblem, settings: GnnLinkSettings) -> GnnLinkSettings:
        resolved = defaults.for_links(problem, settings)
        _announce(problem.graph, settings, resolved)
        return resolved

    @classmethod
    def memory(cls, problem: LinkProblem, settings: GnnLinkSettings) -> int:
        return _memory(problem.graph, defaults.for_links(problem, settings))

    def score_pairs(self, problem: LinkProblem, pairs: Array) -> Array:
        left, right = self._factors
        first, second = np.sort(pairs, axis=1).T
        return self._scores(np.einsum("pd,pd->p", left[first], right[second]))

    def score_rows(self, problem: LinkProblem, nodes: Array) -> Array:
        left, right = self._factors
        return self._scores(left[nodes] @ right.T)

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        c, z = self.points.c, np.asarray(self.points.nodes, np.float64)
        radii = np.sqrt(c) * np.linalg.norm(z, axis=1, keepdims=True)
        return distance_factors(z * (self.max_radius / np.maximum(radii, self.max_radius)), c)

    def _scores(self, products: Array) -> Array:
        """Works in place, as a block of rows is large."""
        if c := self.points.c:
            cosh_to_squared_distance_(torch.from_numpy(products), c)
        products -= self.radius
        products /= -self.temperature
        return products


def _memory(graph: Graph, settings: GnnSettings) -> int:
    """Weights come with Adam's moments and a best copy. Full batches keep each hop."""
    width, depth = layer_width(settings), max(settings.layers * settings.hops, 1)
    inputs = graph.n_nodes * has_free_vectors(graph, settings) + settings.layers * settings.dim
    inputs += 0 if graph.features is None else graph.features.shape[1]
    kept = 3 if settings.batch_size else 10 * depth
    entries = 0 if settings.batch_size else 24 * depth * settings.heads * graph.n_edges
    return 4 * (width * (6 * inputs + kept * graph.n_nodes) + entries)


def _announce(graph: Graph, given: GnnSettings, settings: GnnSettings) -> None:
    if settings.batch_size != given.batch_size:
        log.warning(
            "The network has %s edges, so training uses mini-batches of %s with sampled "
            "neighbours. Set batch_size=0 for full batches.",
            f"{graph.n_edges:,}",
            f"{settings.batch_size:,}",
        )


def _curvature(graph: Graph, settings: GnnSettings, run: Run, needed: bool = False) -> Array:
    """One value an edge. A method that never looks at them gets zeros, for free."""
    if needed or (
        settings.layers and "curvature" in AGGREGATIONS[settings.aggregation].score_names
    ):
        return cached_curvature(graph, settings.curvature, settings.alpha, jobs=run.jobs)
    return np.zeros(graph.n_edges)


def _points(encoder: Encoder, z: torch.Tensor) -> Embedding:
    return Embedding(
        encoder.space.c(), nodes=encoder.space.as_ball_tangents(z).detach().cpu().numpy()
    )


def _weights(encoder: Encoder, graph: Graph) -> dict[str, csr_array]:
    """Only the report shows these, and on a huge graph they would be most of the model file."""
    if graph.n_edges > _MOST_WEIGHTED_EDGES:
        return {}
    pattern, shape = (graph.adjacency.indices, graph.adjacency.indptr), graph.adjacency.shape
    found = encoder.first_weights()
    return {kind: csr_array((values, *pattern), shape) for kind, values in found.items()}

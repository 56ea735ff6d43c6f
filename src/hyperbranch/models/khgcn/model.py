"""κHGCN (Yang, Zhou, Pan and King 2023) and its rivals, as methods for classes and for links.

A model keeps the network's outputs, so only training and new nodes need PyTorch.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.embedding import Embedding, distance_factors
from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import ClassProblem, LinkProblem, Problem
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError, option
from hyperbranch.models.base import ClassModel, Curves, LinkModel
from hyperbranch.models.khgcn import defaults
from hyperbranch.models.khgcn.settings import (
    GnnClassSettings,
    GnnLinkSettings,
    GnnSettings,
    SavedNetwork,
)
from hyperbranch.numerics.cache import cached
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Trained:
    """The network's outputs for the nodes of the fit, which appended nodes do not change."""

    points: Embedding
    history: Curves
    weights: dict[str, csr_array]
    """The first layer's weights of the edges, by the score that they come from."""
    network: SavedNetwork | None = field(kw_only=True)
    """None if the model cannot take new nodes, as when it reads no features."""

    @property
    def inductive(self) -> bool:
        return self.network is not None

    def embedding(self, problem: Problem) -> Embedding:
        return self.points

    def edge_weights(self) -> dict[str, Any]:
        return self.weights

    def _saved_network(self) -> SavedNetwork:
        if self.network is None:
            raise InputError("this model has no weights for new nodes. Fit again, with features")
        return self.network


@dataclass(frozen=True, eq=False)
class GnnClasses(_Trained, ClassModel, stored_as="GnnClasses"):  # type: ignore[override]
    class_probabilities: Array

    settings_class: ClassVar = GnnClassSettings
    variants_grow: ClassVar = True
    uses_torch: ClassVar = True

    @classmethod
    def fit(cls, problem: ClassProblem, settings: GnnClassSettings, run: Run) -> Self:
        from hyperbranch.models.khgcn.running import fit_classes

        return cls(**fit_classes(problem, cls.resolve(problem, settings), run))

    @classmethod
    def resolve(cls, problem: ClassProblem, settings: GnnClassSettings) -> GnnClassSettings:
        resolved = defaults.for_classes(problem, settings)
        _announce_mini_batches(problem.graph, settings, resolved)
        return resolved

    @classmethod
    def variants(cls, problem: ClassProblem, settings: GnnClassSettings) -> list[Settings]:
        return [settings, *defaults.deeper(problem, settings)]

    @classmethod
    def memory(cls, problem: ClassProblem, settings: GnnClassSettings) -> int:
        return _memory(problem.graph, defaults.for_classes(problem, settings))

    def probabilities(self, problem: ClassProblem) -> Array:
        known = self.class_probabilities
        if problem.graph.n_nodes == len(known):
            return known
        from hyperbranch.models.khgcn.running import new_probabilities

        return np.vstack([known, new_probabilities(self._saved_network(), problem, len(known))])


@dataclass(frozen=True, eq=False)
class Perceptron(GnnClasses, stored_as="Perceptron"):
    """The same network with no hop, which reads a node's own features alone."""

    @classmethod
    def obstacle(cls, problem: ClassProblem, settings: Any) -> str | None:
        if problem.graph.features is None:
            return f"needs features. Give them with {option('features')}"
        return None


@dataclass(frozen=True, eq=False)
class GnnLinks(_Trained, LinkModel, stored_as="GnnLinks"):  # type: ignore[override]
    """A pair's score is the logit of the `loss`: that of `softmax_loss`, or (r − d²)/t.

    It is symmetric. Ranking adds the odds of each direction, where links have directions.
    """

    loss: str
    radius: float
    temperature: float
    max_radius: float
    """Before scoring, any tangent vector v with √c‖v‖ above this is shortened to it."""

    settings_class: ClassVar = GnnLinkSettings
    uses_torch: ClassVar = True

    @classmethod
    def fit(cls, problem: LinkProblem, settings: GnnLinkSettings, run: Run) -> Self:
        from hyperbranch.models.khgcn.running import fit_links

        return cls(**fit_links(problem, cls.resolve(problem, settings), run))

    @classmethod
    def obstacle(cls, problem: LinkProblem, settings: Any) -> str | None:
        return None if problem.graph.n_edges else "needs at least one edge to learn from"

    @classmethod
    def resolve(cls, problem: LinkProblem, settings: GnnLinkSettings) -> GnnLinkSettings:
        resolved = defaults.for_links(problem, settings)
        _announce_mini_batches(problem.graph, settings, resolved)
        return resolved

    @classmethod
    def memory(cls, problem: LinkProblem, settings: GnnLinkSettings) -> int:
        graph, settings = problem.graph, defaults.for_links(problem, settings)
        ends = min(graph.n_nodes, 2 * settings.batch_size or graph.n_nodes)
        return _memory(graph, settings) + 80 * settings.dim * ends * (settings.loss == "softmax")

    def score_pairs(self, problem: LinkProblem, pairs: Array) -> Array:
        left, right = self._factors(problem.graph)
        first, second = np.sort(pairs, axis=1).T
        return self._scores(np.einsum("pd,pd->p", left[first], right[second]))

    def score_rows(self, problem: LinkProblem, nodes: Array) -> Array:
        left, right = self._factors(problem.graph)
        return self._scores(left[nodes] @ right.T)

    def shortlist_rows(self, problem: LinkProblem, nodes: Array) -> Iterator[Array]:
        """The products rank as the scores do, unless the odds of a direction are to be added."""
        left, right = self._factors(problem.graph)
        yield self.score_rows(problem, nodes) if problem.graph.directed else -left[nodes] @ right.T

    def _factors(self, graph: Graph) -> tuple[Array, Array]:
        """The `distance_factors` of all the graph's nodes, also of those that were appended."""

        def build() -> tuple[Array, Array]:
            c, z = self.points.c, np.asarray(self.points.nodes, np.float64)
            if graph.n_nodes > len(z):
                from hyperbranch.models.khgcn.running import new_points

                z = np.vstack([z, new_points(self._saved_network(), graph, len(z))])
            radii = np.sqrt(c) * np.linalg.norm(z, axis=1, keepdims=True)
            return distance_factors(z * (self.max_radius / np.maximum(radii, self.max_radius)), c)

        return cached(self, "factors", build, about=graph)

    def _scores(self, products: Array) -> Array:
        """Turn products of `_factors` into scores, in place, since a block of rows is large."""
        c = self.points.c
        if self.loss == "softmax":
            products -= 1 if c else 0
            products /= c or 2  # now chord²/2
            products += 1
            np.log(np.maximum(products, 1, out=products), out=products)
            return np.multiply(products, -2, out=products)
        if c:
            np.arccosh(np.maximum(products, 1, out=products), out=products)
            products *= products / c
        products -= self.radius
        products /= -self.temperature
        return products


def _memory(graph: Graph, settings: GnnSettings) -> int:
    """The bytes of the weights, Adam's moments, the best epoch's copy and the hops' outputs."""
    width, depth = settings.layer_width, max(settings.layers * settings.hops, 1)
    weight_rows = graph.n_nodes * settings.has_free_vectors(graph) + settings.layers * settings.dim
    weight_rows += 0 if graph.features is None else graph.features.shape[1]
    activations = 3 if settings.batch_size else 10 * depth
    entries = 0 if settings.batch_size else 24 * depth * settings.heads * graph.n_edges
    return 4 * (width * (6 * weight_rows + activations * graph.n_nodes) + entries)


def _announce_mini_batches(graph: Graph, given: GnnSettings, resolved: GnnSettings) -> None:
    if resolved.batch_size != given.batch_size:
        log.warning(
            "The network has %s edges, so training uses mini-batches of %s with sampled "
            "neighbours. Set batch_size=0 for full batches.",
            f"{graph.n_edges:,}",
            f"{resolved.batch_size:,}",
        )

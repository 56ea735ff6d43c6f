"""khime as a method for labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch

from hyperbranch.data.embedding import Embedding
from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.columns import blocks, used_labels
from hyperbranch.models.features import condensed
from hyperbranch.models.heads import Heads, TwoHeaded
from hyperbranch.models.khime.context import Context
from hyperbranch.models.khime.learner import KhimeLearner
from hyperbranch.models.khime.network import KhimeNetwork
from hyperbranch.models.khime.settings import KhimeSettings
from hyperbranch.models.spectral import spectral_coordinates
from hyperbranch.ricci.curvature import cached_curvature, edge_curvature
from hyperbranch.training.loop import load_weights, seeded, train, weights_of
from hyperbranch.training.run import Run


@dataclass(frozen=True, eq=False)
class Khime(TwoHeaded, stored_as="Khime"):
    settings: dict[str, Any]
    weights: dict[str, Array]
    traits: list[Array]
    curvature: Array
    """Of each edge that the graph had in `fit`."""
    history: dict[str, list[float]]

    settings_class: ClassVar = KhimeSettings
    uses_torch: ClassVar = True

    @classmethod
    def memory(cls, problem: LabelProblem, settings: KhimeSettings) -> int:
        nodes, labels = problem.graph.n_nodes, len(used_labels(problem))
        cells = (settings.batch_size or 256) * labels * (40 + 3 * settings.branches)
        return (
            24 * nodes * min(settings.coordinates, nodes)
            + 4 * cells
            + 48 * labels * settings.hidden
        )

    @classmethod
    def fit(cls, problem: LabelProblem, settings: KhimeSettings, run: Run) -> Self:
        graph, labels = problem.graph, used_labels(problem)
        traits, curvature = _traits(graph, settings, run.seed), np.zeros(graph.n_edges, np.float32)
        if _reads_curvature(settings):
            curvature = cached_curvature(graph, jobs=run.jobs).astype(np.float32)
        context = Context(problem, labels, traits, curvature, settings.curvature_weight)
        with seeded(run):
            learner = KhimeLearner(KhimeNetwork(context, settings, run.device), run.rng(1))
        history = train(learner, settings, run)
        return cls(
            labels, settings.as_dict(), weights_of(learner.network), traits, curvature, history
        )

    @staticmethod
    def log_scale(values: Array) -> Array:
        return values

    @torch.no_grad()
    def heads(self, problem: LabelProblem, nodes: Array) -> Heads:
        network = self._network(problem)
        direct = network.context.direct[nodes]
        logits = network(nodes, direct, network.context.close(direct))
        return Heads(logits[:, 0].numpy(), logits[:, 1].numpy())

    @torch.no_grad()
    def embedding(self, problem: LabelProblem) -> Embedding:
        """A branch is active if it is the nearest to one of its node's annotations.

        A node without any keeps the branch that is nearest to some label.
        """
        network = self._network(problem)
        context, labels, kept, owners = network.context, network.labels(), [], []
        for nodes in blocks(np.arange(problem.graph.n_nodes), len(self.labels)):
            direct = context.direct[nodes]
            branches = network.branches(network.encode(nodes, direct, context.close(direct)))
            products, (rows, columns) = network.products(branches, labels).numpy(), direct.nonzero()
            active = np.zeros(branches.shape[:2], bool)
            active[rows, products[rows, :, columns].argmin(1)] = True
            bare = np.flatnonzero(~active.any(1))
            active[bare, products[bare].min(2).argmin(1)] = True
            kept.append(branches.numpy()[active])
            owners.append(nodes[active.nonzero()[0]])
        curved = network.settings.space != "euclidean"
        every = network.labels(problem.taxonomy.ancestors[:, self.labels]).numpy()
        every, active = [vectors / (1 + curved) for vectors in (every, np.concatenate(kept))]
        return Embedding(
            float(curved), None, every, active, np.concatenate(owners).astype(np.int32)
        )

    def curves(self) -> dict[str, list[float]]:
        return self.history

    def _network(self, problem: LabelProblem) -> KhimeNetwork:
        """The network for the problem that was last asked about."""
        if self._built.get("problem") is not problem:
            settings = KhimeSettings(**self.settings)
            curvature = self._curvature(problem.graph, settings)
            context = Context(
                problem, self.labels, self.traits, curvature, settings.curvature_weight
            )
            with seeded(Run()):
                network = KhimeNetwork(context, settings, "cpu")
            load_weights(network, self.weights)
            self._built.update(network=network.eval(), problem=problem)
        return self._built["network"]

    @cached_property
    def _built(self) -> dict[str, Any]:
        return {}

    def _curvature(self, graph: Graph, settings: KhimeSettings) -> Array:
        """The edges of appended nodes get their own, and the others keep theirs."""
        new = graph.edges[:, 1] >= len(self.traits[0])
        values = np.zeros(graph.n_edges, np.float32)
        if new.any() and _reads_curvature(settings):
            values[:] = edge_curvature(graph, only=np.flatnonzero(new))
        values[~new] = self.curvature
        return values


def _reads_curvature(settings: KhimeSettings) -> bool:
    return bool(settings.curvature_weight or settings.layers)


def _traits(graph: Graph, settings: KhimeSettings, seed: int) -> list[Array]:
    width = min(settings.coordinates, graph.n_nodes)
    traits = [spectral_coordinates(graph, width, seed)]
    if graph.features is not None:
        features = condensed(graph.features, width, seed)
        traits.append(features / max(np.linalg.norm(features, axis=1).mean(), 1e-12))
    return [each.astype(np.float16) for each in traits]

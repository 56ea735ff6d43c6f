"""khime as a method for labels. It imports PyTorch only where it needs its network."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from hyperbranch.data.embedding import Embedding
from hyperbranch.data.graph import Graph
from hyperbranch.data.hints import HINTS
from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.columns import blocks, used_labels
from hyperbranch.models.heads import Heads, TwoHeaded
from hyperbranch.models.khime import inputs
from hyperbranch.models.khime.context import MAX_KEPT_VOTES, Context
from hyperbranch.models.khime.settings import KhimeConstants, KhimeSettings
from hyperbranch.models.khime.terms import Terms, logits_of
from hyperbranch.models.sources import further_networks
from hyperbranch.numerics.cache import cached
from hyperbranch.ricci.curvature import edge_curvature
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

if TYPE_CHECKING:
    from hyperbranch.models.khime.network import KhimeNetwork

_SHORT_STEP = 0.1
_IN_AUTO = {"epochs": 12, "dropout": 0.25}


@dataclass(frozen=True, eq=False)
class Khime(TwoHeaded, stored_as="Khime", stored_fields={"coordinates": "traits"}):
    settings: dict[str, Any]
    weights: dict[str, Array]
    coordinates: list[Array]
    curvature: Array
    """The curvature of each edge that the graph had in `fit`."""
    history: dict[str, list[float]]
    networks: tuple[inputs.FurtherNetwork, ...]
    reads_hints: bool
    constants: KhimeConstants
    terms: tuple[Array, ...] = ()
    """The `Terms` of all nodes, from which a finished model answers without its network."""
    terms_sizes: tuple[int, ...] = ()
    """The sizes of the problem that they hold for. With other nodes or annotations they do not."""

    settings_class: ClassVar = KhimeSettings
    uses_torch: ClassVar = True
    reads_sources: ClassVar = True

    @classmethod
    def resolve(cls, problem: LabelProblem, settings: KhimeSettings) -> KhimeSettings:
        return settings.with_sharpness(problem.graph, problem.direct)

    @classmethod
    def memory(cls, problem: LabelProblem, settings: KhimeSettings) -> int:
        nodes, labels = problem.graph.n_nodes, len(used_labels(problem))
        cells = (settings.batch_size or 256) * labels * (40 + 3 * settings.branches)
        return (
            24 * nodes * min(settings.coordinates, nodes)
            + 4 * cells
            + 8 * min(2 * nodes * labels, MAX_KEPT_VOTES)
            + 48 * labels * settings.hidden
        )

    @classmethod
    def variants(cls, problem: LabelProblem, settings: KhimeSettings) -> list[Settings]:
        """`auto` trains it twice, and so for fewer epochs, which need less dropout."""
        return [settings if "epochs" in settings.model_fields_set else settings.over(_IN_AUTO)]

    @classmethod
    def fit(cls, problem: LabelProblem, settings: KhimeSettings, run: Run) -> Self:
        return cls._untrained(problem, settings, run)._trained(problem, settings, run)

    def refit(self, problem: LabelProblem, settings: KhimeSettings, run: Run) -> Self:
        """Train anew, and keep the nodes' terms.

        A network that carries on from these weights ends up surer than the one that was calibrated,
        or else learns too little from the rows that were held out.
        """
        return self.fit(problem, settings, run)._with_terms(problem)

    @classmethod
    def _untrained(cls, problem: LabelProblem, settings: KhimeSettings, run: Run) -> Self:
        graph, sources = problem.graph, inputs.useful_sources(problem)
        return cls(
            labels=used_labels(problem),
            settings=settings.as_dict(),
            weights={},
            coordinates=inputs.node_coordinates(graph, sources, settings, run),
            curvature=inputs.curvature_if(_reads_curvature(settings), graph, run),
            history={},
            networks=tuple(
                inputs.FurtherNetwork.of(source.name, problem, settings, run)
                for source in sources
                if source.kind == "network"
            ),
            reads_hints=any(source.name == HINTS for source in sources),
            constants=KhimeConstants(),
        )

    def _trained(self, problem: LabelProblem, settings: KhimeSettings, run: Run) -> Self:
        from hyperbranch.models.khime.learner import KhimeLearner
        from hyperbranch.models.khime.network import KhimeNetwork
        from hyperbranch.training.loop import seeded, train, weights_of

        context = self._context(problem)
        with seeded(run):
            network = KhimeNetwork(context, settings, run.device)
            learner = KhimeLearner(network, run.rng(1))
        history = train(learner, settings, run)
        return replace(self, weights=weights_of(network), history=history)

    @staticmethod
    def log_scale(values: Array) -> Array:
        return values

    def heads(self, problem: LabelProblem, nodes: Array) -> Heads:
        if self.terms_sizes == _sizes(problem):
            left, right, gates, *others = self.terms
            terms = Terms(left[nodes], right, gates[nodes], *others)
        else:
            terms = self._network(problem).known_terms(nodes)
        context = self._context(problem)
        features = context.pair_features(nodes, context.closure[nodes])
        return Heads(*logits_of(terms, features, self.settings["space"] == "euclidean"))

    def embedding(self, problem: LabelProblem) -> Embedding:
        network, nodes = self._network(problem), np.arange(problem.graph.n_nodes)
        parts = map(network.active_branches, blocks(nodes, len(self.labels)))
        kept, owners = zip(*parts, strict=True)
        curved = network.settings.space != "euclidean"
        every = network.labels(problem.taxonomy.ancestors[:, self.labels]).detach().numpy()
        every = every + self._untrained_steps(problem, every.shape[1])
        every, active = [vectors / (1 + curved) for vectors in (every, np.concatenate(kept))]
        return Embedding(
            float(curved), None, every, active, np.concatenate(owners).astype(np.int32)
        )

    def _untrained_steps(self, problem: LabelProblem, dim: int) -> Array:
        """A label that no node has learns no step from its parents, and would share their point.

        So it gets a short step in a random direction, which its descendants take too.
        """
        steps = np.random.default_rng(0).normal(size=(problem.taxonomy.n_labels, dim))
        steps[self.labels] = 0
        return problem.taxonomy.ancestors @ (_SHORT_STEP / dim**0.5 * steps).astype(np.float32)

    def _with_terms(self, problem: LabelProblem) -> Self:
        network, nodes = self._network(problem), np.arange(problem.graph.n_nodes)
        parts = list(map(network.known_terms, blocks(nodes, network.settings.hidden)))
        left, gates = (np.concatenate([each[at] for each in parts]) for at in (0, 2))
        terms = parts[0]._replace(left=left, gates=gates)
        return replace(self, terms=tuple(terms), terms_sizes=_sizes(problem))

    def _network(self, problem: LabelProblem) -> "KhimeNetwork":
        from hyperbranch.models.khime.network import KhimeNetwork
        from hyperbranch.training.loop import load_weights, seeded

        def build() -> KhimeNetwork:
            context = self._context(problem)
            with seeded(Run()):
                network = KhimeNetwork(context, KhimeSettings(**self.settings), "cpu")
            load_weights(network, self.weights)
            return network.eval()

        return cached(self, "network", build, about=problem)

    def _context(self, problem: LabelProblem) -> Context:
        def build() -> Context:
            graph, settings = problem.graph, KhimeSettings(**self.settings)
            curvature = self._curvature(graph, settings)
            networks = [(graph, settings.sharpness, curvature)] + [
                (further_networks(graph)[each.name], each.sharpness, each.curvature)
                for each in self.networks
            ]
            votes = [inputs.vote_weights(*each, settings, self.constants) for each in networks]
            facts = self.labels, self.coordinates, curvature, votes, self.reads_hints
            return Context(problem, *facts, self.constants)

        return cached(self, "context", build, about=problem)

    def _curvature(self, graph: Graph, settings: KhimeSettings) -> Array:
        """The stored curvature of the fitted edges, and computed values for any new edges."""
        new = graph.edges[:, 1] >= len(self.coordinates[0])
        values = np.zeros(graph.n_edges, np.float32)
        if new.any() and _reads_curvature(settings):
            values[:] = edge_curvature(graph.with_strengths(), only=np.flatnonzero(new))
        values[~new] = self.curvature
        return values


def _reads_curvature(settings: KhimeSettings) -> bool:
    return bool(settings.curvature_weight or settings.layers)


def _sizes(problem: LabelProblem) -> tuple[int, ...]:
    return problem.graph.n_nodes, problem.graph.n_edges, problem.direct.nnz

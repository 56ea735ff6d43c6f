"""`boosted`: gradient-boosted trees over simple scores of a pair of nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.splits import labelled_pairs, sample_non_edges
from hyperbranch.data.stored import Array
from hyperbranch.models.baselines.links.columns import PairColumns, weighed_labels
from hyperbranch.models.baselines.links.shortlist import Shortlisting
from hyperbranch.models.features import condensed
from hyperbranch.models.spectral import spectral_coordinates
from hyperbranch.models.trees import Trees, grow_trees
from hyperbranch.runtime.progress import track
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

_FOLDS = 10
_NON_EDGES = 3
_FEWEST_EDGES = 20


class BoostedLinkSettings(Settings):
    examples: int = Field(60_000, ge=10)
    """The most edges to learn from."""
    rounds: int = Field(400, ge=1)
    learning_rate: float = Field(0.06, gt=0, le=1)
    leaves: int = Field(31, ge=2)
    components: int = Field(128, ge=1)
    """How many spectral coordinates, and components of the features and the labels."""

    search: ClassVar = {
        "learning_rate": (0.03, 0.06, 0.1),
        "leaves": (7, 15, 31, 63),
        "components": (32, 64, 128, 256),
    }


@dataclass(frozen=True, eq=False)
class BoostedLinks(Shortlisting, stored_as="BoostedLinks"):
    """It hides a tenth of the edges at a time, and learns what they look like from the rest."""

    trees: Trees
    coordinates: Array
    traits: list[Array]
    labels: csr_array | None

    settings_class = BoostedLinkSettings

    @classmethod
    def obstacle(cls, problem: LinkProblem, settings: BoostedLinkSettings) -> str | None:
        nodes, edges = problem.graph.n_nodes, problem.graph.n_edges
        if min(edges, nodes * (nodes - 1) // 2 - edges) < _FEWEST_EDGES:
            return f"needs at least {_FEWEST_EDGES} edges and as many non-edges to learn from"
        return None

    @classmethod
    def memory(cls, problem: LinkProblem, settings: BoostedLinkSettings) -> int:
        return 40 * problem.graph.n_nodes * min(settings.components, problem.graph.n_nodes)

    @classmethod
    def fit(cls, problem: LinkProblem, settings: BoostedLinkSettings, run: Run) -> Self:
        graph, rng, labels = problem.graph, run.rng(1), None
        width = min(settings.components, graph.n_nodes)
        if problem.taxonomy is not None and problem.direct is not None:
            labels = weighed_labels(problem.taxonomy.close(problem.direct))
        traits = [
            condensed(rows, width, run.seed)
            for rows in (graph.features, labels)
            if rows is not None
        ]
        folds = np.array_split(rng.permutation(graph.n_edges), _FOLDS)
        tables, targets = [], []
        for hidden in track(folds[: -(-settings.examples // len(folds[0]))], "Hiding edges"):
            rest = graph.keep_edges(np.bincount(hidden, minlength=graph.n_edges) == 0)
            edges = graph.edges[hidden[: settings.examples]]
            pairs = labelled_pairs(edges, sample_non_edges(graph, _NON_EDGES * len(edges), rng))
            columns = PairColumns(rest, spectral_coordinates(rest, width, run.seed), traits, labels)
            tables.append(columns.table(pairs.nodes))
            targets.append(pairs.linked)
        table, linked = np.vstack(tables), np.concatenate(targets)
        held = np.arange(len(table)) % 7 == 0
        trees = grow_trees(
            table[~held],
            linked[~held],
            seed=run.seed,
            validation=(table[held], linked[held]),
            max_iter=settings.rounds,
            learning_rate=settings.learning_rate,
            max_leaf_nodes=settings.leaves,
            max_features=0.4,
            l2_regularization=10.0,
            n_iter_no_change=20,
        )
        return cls(
            trees, spectral_coordinates(graph, width, run.seed).astype(np.float16), traits, labels
        )

    def score_pairs(self, problem: LinkProblem, pairs: Array) -> Array:
        return self.trees.logits(self._columns(problem).table(pairs))[:, 0]

    def cheap_rows(self, problem: LinkProblem, nodes: Array) -> Iterator[Array]:
        return self._columns(problem).cheap_rows(nodes)

    def _columns(self, problem: LinkProblem) -> PairColumns:
        if problem not in self._prepared:
            self._prepared[problem] = PairColumns(
                problem.graph, self.coordinates, self.traits, self.labels
            )
        return self._prepared[problem]

    @cached_property
    def _prepared(self) -> WeakKeyDictionary[LinkProblem, PairColumns]:
        return WeakKeyDictionary()

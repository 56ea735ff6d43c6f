"""`boosted`: gradient-boosted trees and a perceptron, over simple scores of a pair of nodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.links import Links
from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.sources import place_rows
from hyperbranch.data.stored import Array
from hyperbranch.models.base import LinkModel, Shortlist
from hyperbranch.models.features import Condenser, condensed, leading_components
from hyperbranch.models.links.columns import (
    ColumnConstants,
    PairColumns,
    RankingConstants,
)
from hyperbranch.models.links.link_columns import LinkConstants
from hyperbranch.models.links.negatives import draw_negatives
from hyperbranch.models.links.pagerank import default_tolerance
from hyperbranch.models.links.perceptron import ColumnPerceptron, without_easy_rows
from hyperbranch.models.sources import source_rows
from hyperbranch.models.trees import Trees, grow_trees
from hyperbranch.numerics.cache import cached
from hyperbranch.numerics.spectral import extend_coordinates, spectral_coordinates
from hyperbranch.numerics.tf_idf import smooth_idf, tf_idf
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.runtime.parallel import spread, together
from hyperbranch.runtime.progress import track
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

_FOLDS, _PERIODS = 10, 12
_FEWEST_EDGES = 20
_NON_EDGES = 240_000
"""The number of non-edges to learn from. It is kept between 4 and 10 times the number of edges."""
_FEW_EXAMPLES = 10_000


class BoostedLinkSettings(Settings):
    examples: int = Field(60_000, ge=10)
    """The most edges to learn from."""
    rounds: int = Field(250, ge=1)
    learning_rate: float = Field(0.08, gt=0, le=1)
    leaves: int = Field(31, ge=2, le=100_000)
    units: int = Field(16, ge=0, le=1_000)
    """The perceptron's hidden units."""
    components: int = Field(128, ge=1, le=10_000)
    """The number of spectral coordinates, and of components for each other input."""

    search: ClassVar = {
        "learning_rate": (0.04, 0.08, 0.15),
        "leaves": (7, 15, 31, 63),
        "components": (32, 64, 128, 256),
    }


@dataclass(frozen=True, eq=False)
class BoostedLinks(LinkModel, stored_as="BoostedLinks", stored_fields={"attributes": "traits"}):
    """Trees that learn to recognise hidden links.

    A random tenth of the links is hidden at a time. With dates, the trees learn as they will be
    used: from the network as it was at some time, which links came next.
    """

    reads_sources: ClassVar = True
    follows_directions: ClassVar = True
    learns_by_date: ClassVar[bool] = True

    trees: Trees
    coordinates: Array
    """(nodes, components) the spectral coordinates."""
    attributes: list[Array]
    """The condensed labels and further sources. Without a `condenser`, any features come first."""
    labels: csr_array | None
    condenser: Condenser | None
    constants: ColumnConstants
    candidates: Shortlist
    perceptron: ColumnPerceptron | None
    """The score is the mean of its log odds and the trees'."""

    settings_class = BoostedLinkSettings

    @property
    def inductive(self) -> bool:  # type: ignore[override]
        return self.constants.ranking is not None

    @classmethod
    def obstacle(cls, problem: LinkProblem, settings: BoostedLinkSettings) -> str | None:
        if min(len(problem.links), problem.links.n_candidates) < _FEWEST_EDGES:
            return f"needs at least {_FEWEST_EDGES} edges and as many non-edges to learn from"
        return None

    @classmethod
    def memory(cls, problem: LinkProblem, settings: BoostedLinkSettings) -> int:
        return 40 * problem.graph.n_nodes * min(settings.components, problem.graph.n_nodes)

    @classmethod
    def fit(cls, problem: LinkProblem, settings: BoostedLinkSettings, run: Run) -> Self:
        graph, width = problem.graph, min(settings.components, problem.graph.n_nodes)
        condenser = labels = None
        if graph.features is not None:
            condenser = Condenser.fit(graph.features, width, run.seed)
        if problem.taxonomy is not None and problem.direct is not None:
            closure = problem.taxonomy.close(problem.direct)
            labels = tf_idf(closure, smooth_idf(closure, floor=0))
        _, *further = source_rows(replace(graph, features=None)).values()
        attributes = [] if labels is None else [condensed(labels, width, run.seed)]
        attributes += [leading_components(rows, width, run.seed) for rows in further]
        constants = ColumnConstants(ranking=_ranking_constants(graph), links=LinkConstants())
        features, words = _features(graph, condenser)

        def columns_of(visible: Graph) -> PairColumns:
            coordinates = spectral_coordinates(visible, width, run.seed)
            return PairColumns(
                visible, coordinates, features + attributes, labels, words, constants
            )

        links, most = problem.links, settings.examples
        lessons = _first(_periods(links, run), most) if cls.learns_by_date else []
        if not (by_date := _count_hidden(lessons) >= min(most, _FEWEST_EDGES)):
            lessons = _first(_folds(links, run), most)
        table, linked, weights = without_easy_rows(*_examples(lessons, columns_of, run), run.rng(3))
        # The links of one period come in bursts, so they teach less than their number suggests.
        is_scarce, penalty = by_date or linked.sum() < _FEW_EXAMPLES, 400 if by_date else 100
        # Many examples are dealt to two forests, which grow at once. Their mean is as good as one.
        rows, n_forests = np.arange(len(table)), 1 if is_scarce else 2

        def grow(_: None, forest: int) -> Trees:
            own = rows[rows // 8 % n_forests == forest]
            return grow_trees(
                table[own],
                linked[own],
                seed=run.seed + forest,
                validation=own % 8 == 7,
                weights=weights[own],
                bins=64,
                max_iter=settings.rounds,
                learning_rate=settings.learning_rate,
                max_leaf_nodes=settings.leaves,
                max_depth=4 if is_scarce else 6,
                max_features=0.2,
                l2_regularization=100.0 if is_scarce else 30.0,
                n_iter_no_change=20,
            )

        trees, perceptron, coordinates = together(
            lambda: Trees.mean(list(spread(grow, None, range(n_forests), jobs=run.jobs))),
            lambda: ColumnPerceptron.fit(table, linked, weights, settings.units, 120, penalty),
            lambda: spectral_coordinates(graph, width, run.seed).astype(np.float16),
        )
        shortlist = Shortlist(length=40, all_pairs_up_to=500)
        return cls(
            trees, coordinates, attributes, labels, condenser, constants, shortlist, perceptron
        )

    def tuned_settings(self) -> dict[str, Any]:
        return {}

    def refit(self, problem: LinkProblem, settings: BoostedLinkSettings, run: Run) -> Self:
        """The newest links teach most. A few random ones only move the nodes' coordinates."""
        if self.learns_by_date and problem.graph.events is not None:
            return self.fit(problem, settings, run)
        coordinates = spectral_coordinates(problem.graph, self.coordinates.shape[1], run.seed)
        return replace(self, coordinates=coordinates.astype(np.float16))

    def score_pairs(self, problem: LinkProblem, pairs: Array) -> Array:
        table = self._columns(problem).table(pairs)
        scores = self.trees.logits(table)[:, 0]
        return scores if self.perceptron is None else (scores + self.perceptron.logits(table)) / 2

    def shortlist(self) -> Shortlist:
        return self.candidates

    def shortlist_rows(self, problem: LinkProblem, nodes: Array) -> Iterator[Array]:
        return self._columns(problem).shortlist_rows(nodes)

    def _columns(self, problem: LinkProblem) -> PairColumns:
        return cached(self, "columns", lambda: self._prepare(problem.graph), about=problem)

    def _prepare(self, graph: Graph) -> PairColumns:
        """A node that was appended after the fit has no labels, and no other source."""
        coordinates, attributes, labels = self.coordinates, self.attributes, self.labels
        if graph.n_nodes > len(coordinates):
            fitted = np.arange(len(coordinates))
            coordinates = extend_coordinates(coordinates, graph, np.arange(graph.n_nodes))
            attributes = [place_rows(rows, fitted, graph.n_nodes) for rows in attributes]
            labels = None if labels is None else place_rows(labels, fitted, graph.n_nodes)
        features, words = _features(graph, self.condenser)
        return PairColumns(graph, coordinates, features + attributes, labels, words, self.constants)


@dataclass(frozen=True, eq=False)
class RandomBoostedLinks(BoostedLinks, stored_as="RandomBoostedLinks"):
    """`boosted-random`: it hides random links even where they have dates.

    Where each period has its own fashion, as when one study adds many links at once, the shape of
    the whole network foretells the next links better than the past periods do.
    """

    learns_by_date: ClassVar = False

    @classmethod
    def suits(cls, problem: LinkProblem) -> bool:
        return problem.graph.events is not None


def _ranking_constants(graph: Graph) -> RankingConstants:
    """EASE costs the cube of its items, and says no more of a node with few edges than paths do."""
    ridge = 5 + float(np.median(graph.degrees[graph.edges]))
    items = int(np.clip(np.count_nonzero(graph.degrees >= 4), 500, 2_000))
    return RankingConstants(default_tolerance(graph), ridge, ease_items=items)


def _features(graph: Graph, condenser: Condenser | None) -> tuple[list[Array], csr_array | None]:
    """The condensed features if there are any, and their TF-IDF rows if they count words."""
    if condenser is None or graph.features is None:
        return [], None
    scaled = condenser.scaled(graph.features)
    return [condenser.transform(graph.features)], scaled if isinstance(scaled, csr_array) else None


class _Lesson(NamedTuple):
    visible: Links
    hidden: Array
    """The links to find."""
    whole: Links
    """No link of this is taken for a non-edge."""


def _folds(links: Links, run: Run) -> Iterator[_Lesson]:
    for fold in np.array_split(run.rng(1).permutation(len(links)), _FOLDS):
        visible = links.keep(np.bincount(fold, minlength=len(links)) == 0)
        yield _Lesson(Links(visible, links.arrived), links.pairs[fold], links)


def _periods(links: Links, run: Run) -> Iterator[_Lesson]:
    """From the newest back, the periods in which the network grew by about a tenth."""
    for _ in range(_PERIODS):
        if (split := links.newest(1 / _FOLDS)) is None:
            return
        earlier, later, _ = split
        if len(later):
            yield _Lesson(earlier, run.rng(1).permutation(later), links)
        links = earlier


def _first(lessons: Iterator[_Lesson], most: int) -> list[_Lesson]:
    """As many as it takes to have `most` hidden links."""
    taken = []
    while most > 0 and (lesson := next(lessons, None)):
        taken.append(lesson._replace(hidden=lesson.hidden[:most]))
        most -= len(lesson.hidden)
    return taken


def _count_hidden(lessons: list[_Lesson]) -> int:
    return sum(len(each.hidden) for each in lessons)


def _examples(
    lessons: list[_Lesson], columns_of: Callable[[Graph], PairColumns], run: Run
) -> tuple[Array, Array, Array]:
    """The table, targets and weights of hidden links and of non-edges."""
    ratio = np.clip(_NON_EDGES / _count_hidden(lessons), 4, 10)

    def tabulate(lessons: list[_Lesson], number: int) -> tuple[Array, Array, Array]:
        visible, hidden, whole = lessons[number]
        columns, count = columns_of(visible.graph), max(int(ratio * len(hidden)), 200)
        negatives, weights = draw_negatives(whole, visible, columns, count, run.rng(2, number))
        # Where only some of the hidden links are used, the non-edges count for as much less.
        return columns.table(hidden), negatives, weights * len(hidden) / (len(whole) - len(visible))

    with limited_threads(1, "blas"):  # the lessons take the threads
        found = spread(tabulate, lessons, range(len(lessons)), jobs=run.jobs)
        parts = zip(*track(found, "Hiding edges", len(lessons)), strict=True)
        positives, negatives, weights = map(np.concatenate, parts)
    linked = np.arange(len(positives) + len(negatives)) < len(positives)
    weights = np.concatenate([np.ones(len(positives)), weights / np.median(weights)])
    return np.concatenate([positives, negatives]), linked, weights

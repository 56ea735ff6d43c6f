"""Scores for pairs and each node's best missing links, a block at a time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.stored import Array
from hyperbranch.ensemble.blend import WeightedSum
from hyperbranch.metrics.ranking import top_k
from hyperbranch.models.base import LinkModel
from hyperbranch.models.baselines.links.shortlist import Shortlisting, bar_known, row_pairs
from hyperbranch.runtime.parallel import spread
from hyperbranch.runtime.progress import track
from hyperbranch.tasks.fitted import Fitted
from hyperbranch.tasks.top import check_room

EXHAUSTIVE = 3_000
"""The most nodes for which a costly method scores every pair."""
_SHORTLIST = 100
_BLOCK = 2**22
_PAIRS = 2**16


@dataclass(frozen=True)
class Ranker:
    problem: LinkProblem
    models: dict[str, LinkModel]
    blend: WeightedSum
    jobs: int

    @classmethod
    def of(cls, fitted: Fitted[LinkProblem, LinkModel, WeightedSum], jobs: int) -> Self:
        return cls(fitted.problem, fitted.predictors, fitted.blend, jobs)

    def score(self, pairs: Array) -> Array:
        if not len(pairs):
            return np.empty(0)
        blocks = [pairs[start : start + _PAIRS] for start in range(0, len(pairs), _PAIRS)]
        return np.concatenate(self._run(Ranker._score_block, blocks))

    def best_missing(self, nodes: Array, count: int) -> tuple[Array, Array, Array]:
        """The pairs, scores and ranks of up to `count` non-neighbours of each node."""
        check_room(len(nodes) * count)
        n = self.problem.graph.n_nodes
        step = max(1, min(_BLOCK // n, 256))
        blocks = [(nodes[start : start + step], count) for start in range(0, len(nodes), step)]
        if not (blocks and count):
            return np.empty((0, 2), np.int32), np.empty(0), np.empty(0, np.int64)
        pairs, scores, ranks = zip(*self._run(Ranker._best_of_block, blocks), strict=True)
        return np.concatenate(pairs), np.concatenate(scores), np.concatenate(ranks)

    def _run(self, function: Any, blocks: list[Any]) -> list[Any]:
        """The first block runs alone, so that models prepare for the problem only once."""
        first = function(self, blocks[0])
        others = spread(function, self, blocks[1:], jobs=self.jobs)
        return [first, *track(others, "Scoring", len(blocks) - 1)]

    def _score_block(self, pairs: Array) -> Array:
        answers = {name: m.score_pairs(self.problem, pairs) for name, m in self.models.items()}
        return self.blend.add(answers)

    def _best_of_block(self, block: tuple[Array, int]) -> tuple[Array, Array, Array]:
        nodes, count = block
        graph = self.problem.graph
        costly = any(isinstance(model, Shortlisting) for model in self.models.values())
        length = max(_SHORTLIST, 4 * count)
        if costly and graph.n_nodes > max(EXHAUSTIVE, 8 * length):
            targets, scores = self._score_shortlists(nodes, length)
        else:
            rows = {name: m.score_rows(self.problem, nodes) for name, m in self.models.items()}
            scores = bar_known(self.blend.add(rows), graph, nodes)
            targets = np.broadcast_to(np.arange(graph.n_nodes), scores.shape)
        best = top_k(scores, count)
        scores = np.take_along_axis(scores, best, axis=1).ravel()
        pairs = row_pairs(nodes, np.take_along_axis(targets, best, axis=1))
        ranks = np.tile(np.arange(1, best.shape[1] + 1), len(nodes))
        missing = scores > -np.inf
        return pairs[missing], scores[missing], ranks[missing]

    def _score_shortlists(self, nodes: Array, length: int) -> tuple[Array, Array]:
        """The targets that some cheap score favours, rising, and their scores under the blend."""
        graph = self.problem.graph
        lists = [
            top_k(bar_known(rows, graph, nodes), length)
            for model in self.models.values()
            for rows in (
                model.cheap_rows(self.problem, nodes)
                if isinstance(model, Shortlisting)
                else [np.array(model.score_rows(self.problem, nodes))]
            )
        ]
        targets = np.sort(np.hstack(lists), axis=1)
        pairs = row_pairs(nodes, targets)
        fresh = (np.diff(targets, axis=1, prepend=-1) > 0).ravel() & (pairs[:, 0] != pairs[:, 1])
        fresh &= graph.adjacency[pairs[:, 0], pairs[:, 1]] == 0
        scores = np.full(len(pairs), -np.inf)
        if fresh.any():
            scores[fresh] = self._score_block(pairs[fresh])
        return targets, scores.reshape(targets.shape)


def ranks_by_source(sources: Array, scores: Array) -> Array:
    """Each pair's place among those with its source, from 1. Ties go to the earlier pair."""
    order = np.lexsort((-scores, sources))
    grouped = sources[order]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(1, len(order) + 1) - np.searchsorted(grouped, grouped)
    return ranks

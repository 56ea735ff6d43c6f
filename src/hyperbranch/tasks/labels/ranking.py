"""Scores and probabilities of labels, a block of nodes at a time, and the best of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.metrics.ranking import top_k
from hyperbranch.models.base import LabelModel
from hyperbranch.models.baselines.labels.frequency import known_labels
from hyperbranch.models.columns import Columns, blocks
from hyperbranch.models.heads import Heads, covered_labels, evidence
from hyperbranch.runtime.progress import track
from hyperbranch.tasks.fitted import Fitted
from hyperbranch.tasks.labels.blend import LabelBlend, weighted_sum


class Block(NamedTuple):
    """(nodes, columns) each, and −∞ for a label that is never suggested."""

    scores: Array
    log_odds: Array
    """What calibration turns into the probability. A parent's is never below its child's."""


class Ranked(NamedTuple):
    nodes: Array
    labels: Array
    scores: Array
    probabilities: Array
    ranks: Array


@dataclass(frozen=True, eq=False)
class LabelRanker:
    problem: LabelProblem
    models: dict[str, LabelModel]
    blend: LabelBlend
    besides: Array | None = None
    """Labels to rank as well, although no model has seen them on a node."""

    @classmethod
    def of(
        cls,
        fitted: Fitted[LabelProblem, LabelModel, LabelBlend],
        problem: LabelProblem | None = None,
        besides: Array | None = None,
    ) -> Self:
        return cls(problem or fitted.problem, fitted.predictors, fitted.blend, besides)

    @cached_property
    def columns(self) -> Columns:
        parts = [covered_labels(model, self.problem) for model in self.models.values()]
        if self.besides is not None:
            parts.append(self.problem.taxonomy.ancestors[self.besides].indices)
        return Columns(self.problem.taxonomy, np.unique(np.concatenate(parts)))

    def blocks(self, nodes: Array) -> Iterator[Array]:
        return track(list(blocks(nodes, len(self.columns.labels))), "Scoring")

    def heads(self, nodes: Array, names: set[str]) -> dict[str, Heads]:
        return {n: evidence(self.models[n], self.problem, nodes, self.columns) for n in names}

    def barred(self, nodes: Array) -> Array:
        """Known labels and their ancestors, denied labels and their descendants, and roots."""
        barred = self._barred[nodes][:, self.columns.labels].toarray() > 0
        return barred | self.problem.taxonomy.is_root[self.columns.labels]

    def unbarred(self, nodes: Array) -> Block:
        scores, log_odds = np.empty((2, len(nodes), len(self.columns.labels)), np.float32)
        bare = known_labels(self.problem)[nodes] == 0
        for rows, formula in (~bare, self.blend.annotated), (bare, self.blend.bare):
            if rows.any():
                heads = self.heads(nodes[rows], formula.members)
                scores[rows] = weighted_sum(formula.specific, heads)
                log_odds[rows] = weighted_sum(formula.applies, heads)
        return Block(scores, log_odds)

    def block(self, nodes: Array) -> Block:
        (scores, log_odds), barred = self.unbarred(nodes), self.barred(nodes)
        log_odds[barred] = -np.inf
        log_odds = self.columns.raise_parents(log_odds)
        scores[barred] = log_odds[barred] = -np.inf
        return Block(scores, log_odds)

    def probabilities(self, nodes: Array, log_odds: Array) -> Array:
        """For rows of finite log odds, or for one each. NaN where nothing could be held out."""
        found, bare = np.full(log_odds.shape, np.nan), known_labels(self.problem)[nodes] == 0
        for rows, formula in (~bare, self.blend.annotated), (bare, self.blend.bare):
            if formula.calibration is not None:
                found[rows] = formula.calibration(log_odds[rows].astype(float))
        return found

    def best_labels(self, nodes: Array, count: int, by: str) -> Ranked:
        parts = [(nodes[:0], nodes[:0], np.empty(0, "f"), np.empty(0, "f"), nodes[:0])]
        for part in self.blocks(nodes):
            block = self.block(part)
            best = top_k(block.scores if by == "score" else block.log_odds, count)
            rows, places = np.nonzero(np.take_along_axis(block.scores, best, 1) > -np.inf)
            at = rows, best[rows, places]
            parts.append((part[rows], at[1], block.scores[at], block.log_odds[at], places + 1))
        nodes, columns, scores, log_odds, ranks = map(np.concatenate, zip(*parts, strict=True))
        probabilities = self.probabilities(nodes, log_odds)
        return Ranked(nodes, self.columns.labels[columns], scores, probabilities, ranks)

    def best_nodes(self, labels: Array, nodes: Array, count: int, by: str) -> Ranked:
        columns = np.searchsorted(self.columns.labels, labels)
        kept = np.empty((4, len(labels), 0))
        for part in self.blocks(np.sort(nodes)):
            scores, log_odds = (values[:, columns] for values in self.block(part))
            chances = self.probabilities(part, np.where(scores > -np.inf, log_odds, 0))
            keys = scores if by == "score" else np.where(np.isnan(chances), log_odds, chances)
            keys = np.where(scores > -np.inf, keys, -np.inf)
            found = np.broadcast_arrays(keys.T, part, scores.T, chances.T)
            kept = np.concatenate([kept, found], axis=2)
            if kept.shape[2] > 2 * count:
                kept = _best(kept, count)
        keys, owners, scores, chances = _best(kept, count)
        at = np.nonzero(keys > -np.inf)
        return Ranked(
            owners[at].astype(int), labels[at[0]], scores[at].astype("f"), chances[at], at[1] + 1
        )

    @cached_property
    def _barred(self) -> csr_array:
        return self.problem.closure + self.problem.negated @ self.problem.taxonomy.ancestors.T


def _best(layers: Array, count: int) -> Array:
    """Each row's best entries by the first layer."""
    return np.take_along_axis(layers, top_k(layers[0], count)[None], axis=2)

"""HIME as a method for labels, which needs only stage 1, and for links."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hyperbranch.data.embedding import Embedding
from hyperbranch.data.problems import LabelProblem, LinkProblem, Problem
from hyperbranch.data.stored import Array
from hyperbranch.models.base import LabelModel
from hyperbranch.models.hime.branches import BranchTrainer, HimeBranches
from hyperbranch.models.hime.roots import learn_free_roots, learn_roots
from hyperbranch.models.hime.settings import HimeLinkSettings, HimeSettings
from hyperbranch.models.points.closeness import Points
from hyperbranch.models.points.epochs import Curves
from hyperbranch.models.points.links import PointLinks
from hyperbranch.training.run import Run


@dataclass(frozen=True, eq=False)
class HimeLabels(LabelModel, stored_as="HimeLabels"):
    """A label's score is its closeness to the node's nearest active branch."""

    learned: HimeBranches
    is_a: float
    history: Curves

    settings_class = HimeSettings

    @classmethod
    def fit(cls, problem: LabelProblem, settings: HimeSettings, run: Run) -> Self:
        trainer = BranchTrainer(problem.graph, problem.taxonomy, problem.closure, settings, run)
        learned, history = trainer.fit()
        return cls(learned, settings.is_a, history)

    @classmethod
    def memory(cls, problem: LabelProblem, settings: HimeSettings) -> int:
        return _memory(problem, settings)

    def scores(self, problem: LabelProblem, nodes: Array) -> Array:
        owners = self.learned.owners
        first, end = np.searchsorted(owners, nodes), np.searchsorted(owners, nodes, "right")
        best = self._closeness(first)
        for turn in range(1, (end - first).max(initial=0)):
            more = np.flatnonzero(first + turn < end)
            best[more] = np.maximum(best[more], self._closeness(first[more] + turn))
        return best

    def child_scores(self, parents: Array) -> Array:
        """(parents, labels) the is-a score of each label as the parent's child."""
        labels = self._labels
        closeness = labels[parents].closeness_to(labels)
        if self.learned.flat:
            return closeness
        return closeness * (1 + self.is_a * (labels.norms[parents, None] - labels.norms))

    def embedding(self, problem: LabelProblem) -> Embedding:
        return self.learned.embedding()

    def curves(self) -> Curves:
        return self.history

    @cached_property
    def _labels(self) -> Points:
        return Points.from_tangents(self.learned.labels, flat=self.learned.flat)

    def _closeness(self, branches: Array) -> Array:
        points = Points.from_tangents(self.learned.branches[branches], flat=self.learned.flat)
        return points.closeness_to(self._labels).astype(np.float32)


@dataclass(frozen=True, eq=False)
class HimeLinks(PointLinks, stored_as="HimeLinks"):
    """A link's score is the closeness of two roots."""

    learned: HimeBranches | None = None
    """Stage 1, which free roots skip."""

    settings_class = HimeLinkSettings

    @classmethod
    def fit(cls, problem: LinkProblem, settings: HimeLinkSettings, run: Run) -> Self:
        if settings.roots == "free":
            roots, history = learn_free_roots(problem, settings, run)
            return cls(roots, settings.flat, history)
        assert problem.taxonomy is not None and problem.direct is not None  # see `obstacle`
        closure, first = problem.taxonomy.close(problem.direct), run.part("branches")
        learned, _ = BranchTrainer(problem.graph, problem.taxonomy, closure, settings, first).fit()
        roots, history = learn_roots(problem, learned, settings, run)
        return cls(roots, settings.flat, history, learned)

    @classmethod
    def obstacle(cls, problem: LinkProblem, settings: HimeLinkSettings) -> str | None:
        if settings.roots == "branches" and problem.taxonomy is None:
            return (
                "needs a taxonomy and annotations, since it builds links from a node's labels. "
                "Give --taxonomy and --annotations, or use rhime, which needs neither"
            )
        return None

    @classmethod
    def memory(cls, problem: LinkProblem, settings: HimeLinkSettings) -> int:
        return _memory(problem, settings)

    def embedding(self, problem: LinkProblem) -> Embedding:
        first = self.learned.embedding() if self.learned else Embedding(c=float(not self.flat))
        return replace(first, roots=self.tangents)


def _memory(problem: Problem, settings: HimeSettings) -> int:
    """The float32 branches, a copy of their best epoch, and a checkpoint of both."""
    return 4 * 4 * problem.graph.n_nodes * settings.branches * settings.dim

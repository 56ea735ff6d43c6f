"""`kernel-ridge` for labels."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.data.weighing import KernelWeights, Weighing
from hyperbranch.models.columns import used_labels
from hyperbranch.models.heads import Heads, TwoHeaded
from hyperbranch.models.kernel_ridge.solvers import (
    MAX_EXACT,
    ExactSolver,
    LowRankSolution,
    LowRankSolver,
    Regression,
)
from hyperbranch.models.kernel_ridge.weighing import label_kernels, weigh_sources
from hyperbranch.models.labels.frequency import known_labels
from hyperbranch.numerics.cache import cached
from hyperbranch.training.run import Run


@dataclass(frozen=True, eq=False)
class KernelRidge(TwoHeaded, stored_as="KernelRidge"):
    """Gives a node the labels of the nodes that resemble it, by all sources together.

    This is kernel ridge regression onto the annotations, as recorded and closed. An exact solution
    would be larger than the input, so it is not stored: the first question computes it.
    """

    reads_sources: ClassVar = True

    weighing: Weighing
    solutions: tuple[LowRankSolution, ...] = ()
    """The solutions for nodes without annotations and with them, in that order. Empty if exact."""
    training: Array | None = None
    """The nodes that `solutions` were computed for."""

    @classmethod
    def needs_weighing(cls, problem: LabelProblem) -> bool:
        """With a single source, nothing else reads the weighing, and nothing need wait for it."""
        return bool(problem.further_sources) or problem.graph.features is not None

    @classmethod
    def memory(cls, problem: LabelProblem, settings: Any) -> int:
        annotated = int(np.count_nonzero(known_labels(problem)))
        return 16 * annotated**2 if annotated <= MAX_EXACT else 4096 * annotated

    @classmethod
    def fit(cls, problem: LabelProblem, settings: Any, run: Run) -> Self:
        model = cls._unsolved(problem, run)
        if run.is_shared:  # validation will ask next, so solve while the other members train
            for group in 0, 1:
                if isinstance(solver := model._solver(problem, group), ExactSolver):
                    solver.inverse()
        return model

    def refit(self, problem: LabelProblem, settings: Any, run: Run) -> Self:
        return self._unsolved(replace(problem, weighing=self.weighing), run)

    @classmethod
    def _unsolved(cls, problem: LabelProblem, run: Run) -> Self:
        model = cls(used_labels(problem), weigh_sources(problem, run.seed))
        training = np.flatnonzero(known_labels(problem))
        if model.weighing.exact and len(training) <= 2 * MAX_EXACT:  # a refit has more nodes
            return model
        solutions = tuple(
            LowRankSolution.of(regression, len(model.labels), run.rng())
            for regression in model._regressions(problem)
        )
        return replace(model, solutions=solutions, training=training)

    def heads(self, problem: LabelProblem, nodes: Array) -> Heads:
        scores = np.empty((len(nodes), 2 * len(self.labels)), np.float32)
        annotated = known_labels(problem)[nodes] > 0
        for group in np.unique(annotated).astype(int).tolist():
            solver = self._solver(problem, group)
            scores[annotated == group] = solver.predict(nodes[annotated == group])
        specific, applies = np.split(scores, 2, axis=1)
        if problem.hints is not None:
            hinted = problem.hints.of_nodes(nodes).labels()
            bonus = np.where(annotated, self._weights[1].hint, self._weights[0].hint)
            specific += bonus[:, None] * hinted[:, self.labels].toarray()
            applies += bonus[:, None] * problem.taxonomy.close(hinted)[:, self.labels].toarray()
        return Heads(specific, applies)

    @property
    def _weights(self) -> tuple[KernelWeights, KernelWeights]:
        return self.weighing.unannotated, self.weighing.annotated

    def _solver(self, problem: LabelProblem, group: int) -> ExactSolver | LowRankSolver:
        def build() -> ExactSolver | LowRankSolver:
            regression = self._regressions(problem)[group]
            if self.solutions:
                return LowRankSolver(regression, self.solutions[group])
            return ExactSolver(regression)

        return cached(self, ("solver", group), build, about=problem)

    def _regressions(self, problem: LabelProblem) -> list[Regression]:
        kernels = label_kernels(problem, self.weighing.sharpness, self.weighing.steepness)
        training = np.flatnonzero(known_labels(problem)) if self.training is None else self.training
        heads = [matrix[training][:, self.labels] for matrix in (problem.direct, problem.closure)]
        targets = sparse.hstack(heads, format="csr")
        return [
            Regression(kernels, each.within(kernels), training, targets) for each in self._weights
        ]

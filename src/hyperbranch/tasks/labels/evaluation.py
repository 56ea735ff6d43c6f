"""How methods for labels are scored."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.splits import hide_annotations
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.io.inputs import read_held_out_labels, read_labelling
from hyperbranch.io.read import read_annotations
from hyperbranch.metrics.hime import hime_measures
from hyperbranch.models.baselines.labels.frequency import known_labels
from hyperbranch.models.columns import realign
from hyperbranch.tasks.labels.holdout import LabelHoldout
from hyperbranch.tasks.labels.predictor import LabelPredictor
from hyperbranch.tasks.labels.ranking import LabelRanker
from hyperbranch.tasks.protocol import Protocol
from hyperbranch.training.run import Run

_TEST = 13  # a stream of random numbers


@dataclass(frozen=True, eq=False)
class LabelProtocol(Protocol[LabelPredictor]):
    """Score the test table, or else a tenth of the annotated nodes and of the other annotations."""

    problem: LabelProblem
    validation: csr_array | None
    test: csr_array | None
    estimator = LabelPredictor

    @classmethod
    def read(
        cls,
        graph: Graph,
        *,
        taxonomy: Any = None,
        annotations: Any = None,
        validation: Any = None,
        test: Any = None,
        **others: Any,
    ) -> Self:
        cls.refuse(others)
        if taxonomy is None or annotations is None:
            raise InputError("evaluating labels needs --taxonomy FILE and --annotations FILE")
        annotations = read_annotations(annotations)
        problem = read_labelling(graph, taxonomy, annotations)
        parts = {"validation": validation, "test": test}
        given = (
            None if rows is None else read_held_out_labels(rows, problem, role, annotations.wanted)
            for role, rows in parts.items()
        )
        return cls(problem, *given)

    @property
    def whole(self) -> LabelProblem:
        return self.problem

    def measure(self, estimator: LabelPredictor) -> dict[str, float]:
        holdout = self.split(estimator.seed)
        validation = self.validation
        if validation is not None:
            validation = (validation > holdout.hidden).astype(np.float32)
            if not validation.nnz:
                raise InputError(
                    "every validation row is a test row too. Give tables that share none"
                )
        estimator.fit_problem(replace(holdout.training, validation=validation))
        ranker = LabelRanker.of(estimator.fitted)
        return holdout.metrics(ranker) | _hime_measures(ranker, holdout)

    def split(self, seed: int) -> LabelHoldout:
        problem, hidden = self.problem, self.test
        if hidden is None:
            nodes, further = int(np.count_nonzero(known_labels(problem))), problem.direct.nnz
            hidden = hide_annotations(
                problem, -(-nodes // 10), -(-further // 10), Run(seed).rng(_TEST)
            )
        holdout = LabelHoldout.of(problem, hidden)
        if not holdout.hidden.nnz:
            raise InputError(
                "no annotation is left to score: too few, or only roots and implied ones"
            )
        return holdout


def _hime_measures(ranker: LabelRanker, holdout: LabelHoldout) -> dict[str, float]:
    """They count ancestors too, so they rank by the head that says which labels apply."""
    taxonomy, (model, *others) = ranker.problem.taxonomy, ranker.models.values()

    def scores(nodes: Array) -> Array:
        block = ranker.unbarred(nodes)
        values = block.log_odds if others or model.inductive else block.scores
        return realign(values, ranker.columns.labels, np.arange(taxonomy.n_labels))

    children = model.child_scores if model.scores_children and not others else None
    return hime_measures(
        scores, taxonomy, ranker.problem.direct, holdout.hidden, child_scores=children
    )


PROTOCOL = LabelProtocol

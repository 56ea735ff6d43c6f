"""How the course of fitting treats labels."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.splits import hide_annotations
from hyperbranch.models.base import LabelModel
from hyperbranch.models.baselines.labels.frequency import known_labels
from hyperbranch.models.registry import find_method
from hyperbranch.tasks.fitted import Member
from hyperbranch.tasks.labels.blend import LabelBlend
from hyperbranch.tasks.labels.holdout import LabelHoldout
from hyperbranch.tasks.labels.validation import LabelValidation
from hyperbranch.tasks.plan import Lineup, Plan
from hyperbranch.tasks.task import ENOUGH, Holdout, Task
from hyperbranch.training.run import Run

_MOST_NODES, _MOST_FURTHER = 2_000, 4_000
"""On large data, methods are compared on a sample of this size."""
_FEW_ANNOTATIONS = 1_000
_SPLIT = 11  # a stream of random numbers

_Holdout: TypeAlias = Holdout[LabelProblem, LabelModel, LabelBlend]


class LabelTask(Task[LabelProblem, LabelModel, LabelBlend]):
    lineup = Lineup(
        task="labels",
        candidates=("khime", "frequency", "vote", "spectral", "ease"),
        embedding="khime",
        fallback=("khime", "vote", "ease"),
        rivals=("frequency", "vote", "spectral", "ease"),
        cheap_rivals=("frequency", "vote"),
        trivial="frequency",
    )

    def split(self, problem: LabelProblem, plan: Plan, run: Run) -> LabelValidation:
        hidden = problem.validation
        if hidden is None:
            once = _trains_once(problem, plan)
            fraction, annotated = 0.05 if once else 0.1, np.count_nonzero(known_labels(problem))
            nodes = min(int(np.ceil(fraction * annotated)), _MOST_NODES)
            further = min(int(np.ceil(fraction * problem.direct.nnz)), _MOST_FURTHER)
            if once and not find_method("labels", plan.method).model.inductive:
                nodes = min(nodes, max(nodes // 5, ENOUGH))
            hidden = hide_annotations(problem, nodes, further, run.rng(_SPLIT))
        holdout = LabelHoldout.of(problem, hidden)
        return LabelValidation(holdout.training, holdout)

    def final_problem(self, problem: LabelProblem, holdout: _Holdout) -> LabelProblem:
        """Annotations that the user gave for validation are never trained on."""
        return problem if problem.validation is None else holdout.training

    def refit_settings(
        self, member: Member[LabelModel], problem: LabelProblem, holdout: _Holdout, plan: Plan
    ) -> Mapping[str, Any] | None:
        """Every member trains again on all annotations, unless it is to train once."""
        if holdout.training.direct.nnz == problem.direct.nnz or _trains_once(problem, plan):
            return None
        return member.settings


def _trains_once(problem: LabelProblem, plan: Plan) -> bool:
    """A named method that trains by epochs is not refitted, unless the data is small."""
    return (
        not plan.is_auto
        and find_method("labels", plan.method).trains_by_epochs
        and problem.direct.nnz > _FEW_ANNOTATIONS
    )

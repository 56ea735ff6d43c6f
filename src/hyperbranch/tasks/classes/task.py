"""How the course of fitting treats classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.splits import neighbourhood, split_classes, subgraph
from hyperbranch.ensemble.blend import WeightedSum
from hyperbranch.models.base import ClassModel
from hyperbranch.tasks.classes.holdout import ClassHoldout
from hyperbranch.tasks.fitted import Member
from hyperbranch.tasks.plan import Lineup, Plan
from hyperbranch.tasks.task import ENOUGH, SAMPLE, Holdout, Task
from hyperbranch.training.run import Run

_VALIDATION_FRACTION = 0.2
_SAMPLED_ROWS = 2_500
_SPLIT, _SAMPLE = 11, 12  # streams of random numbers

_Holdout: TypeAlias = Holdout[ClassProblem, ClassModel, WeightedSum]


class ClassTask(Task[ClassProblem, ClassModel, WeightedSum]):
    lineup = Lineup(
        task="classes",
        candidates=("khgcn", "logistic", "boosted", "mlp", "label-propagation"),
        embedding="khgcn",
        fallback=("khgcn", "logistic", "label-propagation"),
        rivals=("logistic", "label-propagation", "majority"),
        cheap_rivals=("label-propagation", "majority"),
        trivial="majority",
    )

    def split(self, problem: ClassProblem, plan: Plan, run: Run) -> ClassHoldout:
        """The rows marked `validation`, or else a fifth of each class."""
        if len(problem.validation):
            return ClassHoldout(problem)
        train, validation = split_classes(
            problem.classes, problem.train, _VALIDATION_FRACTION, run.rng(_SPLIT)
        )
        if len(validation) < ENOUGH:
            return ClassHoldout(problem)
        return ClassHoldout(replace(problem, train=train, validation=validation))

    def sample(self, holdout: _Holdout, run: Run) -> ClassHoldout:
        whole, rng = holdout.training, run.rng(_SAMPLE)
        parts = whole.train, whole.validation
        seeds = np.concatenate([rng.permutation(part)[:_SAMPLED_ROWS] for part in parts])
        nodes = neighbourhood(whole.graph, seeds, SAMPLE, rng)
        train, validation = (np.flatnonzero(np.isin(nodes, part)) for part in parts)
        graph = subgraph(whole.graph, nodes)
        return ClassHoldout(
            ClassProblem(graph, whole.names, whole.classes[nodes], train, validation)
        )

    def refit_settings(
        self, member: Member[ClassModel], problem: ClassProblem, holdout: _Holdout, plan: Plan
    ) -> Mapping[str, Any] | None:
        """`auto` gives the rows that it drew for validation back to each member that no longer
        needs them. Rows that the user marked `validation` are never trained on."""
        tuned = member.model.tuned_settings()
        if not plan.is_auto or holdout.training is problem or tuned is None:
            return None
        return member.settings | tuned

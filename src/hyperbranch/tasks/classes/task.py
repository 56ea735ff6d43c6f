"""How the course of fitting treats classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy.special import log_softmax

from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.splits import neighbourhood, split_classes, subgraph
from hyperbranch.ensemble.blend import WeightedSum
from hyperbranch.models.base import ClassModel
from hyperbranch.tasks.ablation import Outcome, drop_useless_sources, with_sources
from hyperbranch.tasks.classes.holdout import ClassHoldout
from hyperbranch.tasks.fitted import Member
from hyperbranch.tasks.plan import Lineup, Plan
from hyperbranch.tasks.task import ENOUGH, SAMPLE, Holdout, Task
from hyperbranch.training.run import Run

_VALIDATION_FRACTION = 0.2
_SAMPLED_ROWS = 2_500
_QUICK: dict[str, dict[str, float]] = {
    "logistic": {"components": 32},
    "boosted": {"hops": 3, "rounds": 25, "learning_rate": 0.2, "leaves": 15},
}
"""The methods by which sources are compared."""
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
        if not len(problem.validation):
            train, validation = split_classes(
                problem.classes, problem.train, _VALIDATION_FRACTION, run.rng(_SPLIT)
            )
            if len(validation) >= ENOUGH:
                problem = replace(problem, train=train, validation=validation)
        if problem.further_sources and plan.reads_sources and len(problem.validation) >= ENOUGH:
            return ClassHoldout(*drop_useless_sources("classes", problem, _QUICK, _assess, run))
        return ClassHoldout(problem)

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

    def final_problem(self, problem: ClassProblem, holdout: _Holdout) -> ClassProblem:
        return with_sources(problem, holdout.training.graph.sources)

    def refit_settings(
        self, member: Member[ClassModel], problem: ClassProblem, holdout: _Holdout, plan: Plan
    ) -> Mapping[str, Any] | None:
        """`auto` gives the rows that it drew for validation back to each member that no longer
        needs them. Rows that the user marked `validation` are never trained on."""
        tuned = member.model.tuned_settings()
        if not plan.is_auto or len(problem.validation) or not holdout.size or tuned is None:
            return None
        return member.settings | tuned


def _assess(problem: ClassProblem, models: dict[str, ClassModel]) -> Outcome:
    """The likelihood decides, as a measure such as accuracy is too coarse on few nodes."""
    holdout = ClassHoldout(problem)
    log_odds = np.stack([holdout.log_odds(model) for model in models.values()])
    blended = log_softmax(np.tensordot(holdout.stack(log_odds), log_odds, 1), axis=1)
    likelihood = blended[np.arange(holdout.size), problem.classes[problem.validation]].mean()
    metrics = holdout.metrics_of(blended)
    return Outcome(likelihood, {name: metrics[name] for name in holdout.measures})

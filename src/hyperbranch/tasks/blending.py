"""The course of a fit for classes and links. A named method is a blend of one."""

import logging
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from hyperbranch.data.stored import Array, Stored
from hyperbranch.models.base import P
from hyperbranch.tasks.estimator import Estimator
from hyperbranch.tasks.fitted import Fitted
from hyperbranch.tasks.holdout import Holdout
from hyperbranch.tasks.members import Member, feasible, fit_members, share_settings
from hyperbranch.tasks.plan import Plan, plan_auto, plan_named
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

log = logging.getLogger(__name__)

ENOUGH = 15
"""The fewest held-out nodes or links on which methods are compared."""
LARGE = 500_000
"""The nodes and edges in all beyond which methods are compared on a sample."""
SAMPLE = 100_000
LEAST_SHARE = 0.05
"""A member with less of the say than this leaves a blend."""


@dataclass(frozen=True, eq=False)
class WeightedSum(Stored, stored_as="WeightedSum"):
    weights: dict[str, float]
    """The factor on the log odds of each member that predicts."""
    calibration: Any = None
    """The task's own way from their sum to a probability, or None without validation data."""

    def add(self, log_odds: Mapping[str, Array]) -> Array:
        terms = (weight * log_odds[name].astype(float) for name, weight in self.weights.items())
        return np.asarray(sum(terms))


class BlendingEstimator(Estimator[P]):
    _fallback: ClassVar[tuple[str, ...]]
    """What `auto` blends evenly when it has too little data to compare."""
    _rivals: ClassVar[tuple[str, ...]]
    """Methods so cheap that every fit shows their scores."""

    @abstractmethod
    def _split(self, problem: P, members: Iterable[tuple[str, Settings]], run: Run) -> Holdout[P]:
        """The user's validation data, or else some that is drawn."""

    @abstractmethod
    def _sample(self, holdout: Holdout[P], run: Run) -> Holdout[P]:
        """About `SAMPLE` nodes and edges of the training problem, with validation data."""

    def _complete(self, member: Member, problem: P, holdout: Holdout[P], run: Run) -> Member:
        """The member that `auto` keeps, once the validation data has done its work."""
        return member

    def _hold_out(self, problem: P, run: Run) -> tuple[P, Any]:
        holdout = self._split(
            problem, plan_named(self.task, self.method, self.settings).members.items(), run
        )
        return holdout.training, holdout if holdout.size else None

    @classmethod
    def _validate(cls, model: Any, training: P, validation: Any) -> float:
        return validation.metrics(validation.log_odds(model))[validation.metric]

    def _learn(self, problem: P, settings: Mapping[str, Any], run: Run) -> Fitted:
        if self.method == "auto":
            return self._learn_auto(problem, settings, run)
        plan = plan_named(self.task, self.method, settings)
        holdout = self._split(problem, plan.members.items(), run)
        members = fit_members(self.task, plan.members, holdout.training, run)
        fitted = self._assess(problem, plan, members, holdout, _answers(members, holdout), run)
        return replace(fitted, config=plan.members[self.method].as_dict())

    def _learn_auto(self, problem: P, settings: Mapping[str, Any], run: Run) -> Fitted:
        plan = plan_auto(self.task, self._candidates, settings)
        holdout = self._split(problem, plan.members.items(), run)
        if plan.blend is None:
            plan = self._preselect(plan, holdout, run)
        members = fit_members(self.task, plan.members, holdout.training, run)
        answers = _answers(members, holdout)
        if plan.blend is None:
            blend = _choose({name: answers[name] for name in plan.candidates}, holdout)
            plan = replace(plan.narrowed(blend), blend=blend)
        kept = [self._complete(members[name], problem, holdout, run) for name in plan.members]
        fitted = self._assess(problem, plan, members, holdout, answers, run)
        return replace(fitted, members=kept)

    def _preselect(self, plan: Plan, holdout: Holdout[P], run: Run) -> Plan:
        """Drop the methods that cannot run, or that are not worth training on all the data."""
        able = feasible(self.task, plan.members, holdout.training)
        plan = plan.among(able)
        names = plan.candidates
        if holdout.size < ENOUGH:
            names = plan.fallback(self._fallback)
            return replace(plan.narrowed(names), blend=dict.fromkeys(names, 1.0))
        graph = holdout.training.graph
        if len(names) == 1 or graph.n_nodes + graph.n_edges <= LARGE:
            return plan
        sample = self._sample(holdout, run)
        if sample.size < ENOUGH:
            return plan
        tried = {name: able[name] for name in names}
        members = fit_members(self.task, tried, sample.training, run.part("sample"))
        answers = _answers(members, sample)
        scores = [f"{name} {sample.metrics(answers[name])[sample.metric]:.3f}" for name in names]
        log.info(
            "On a sample, %r, %s is: %s.", sample.training.graph, sample.metric, ", ".join(scores)
        )
        return plan.narrowed(_choose(answers, sample))

    def _assess(
        self,
        problem: P,
        plan: Plan,
        members: dict[str, Member],
        holdout: Holdout[P],
        answers: dict[str, Array],
        run: Run,
    ) -> Fitted:
        """Calibrate the blend, and score it beside its members and the cheap rivals."""
        blend = WeightedSum(plan.blend or {})
        fitted = Fitted(problem, list(members.values()), blend, _words(blend), plan.config())
        if not holdout.size:
            return fitted
        total = blend.add(answers)
        calibration, reliability = holdout.calibrate(total)
        rivals = share_settings(self.task, [n for n in self._rivals if n not in members], {})
        answers = {self.method: total, **answers}
        answers |= _answers(fit_members(self.task, rivals, holdout.training, run), holdout)
        return replace(
            fitted,
            blend=replace(blend, calibration=calibration),
            scores={name: holdout.metrics(answer) for name, answer in answers.items()},
            held_out=holdout.description,
            reliability=reliability,
        )

    def _predictors(self) -> dict[str, Any]:
        """The models that have a weight, by method."""
        fitted = self._fitted
        return {m.method: m.model for m in fitted.members if m.method in fitted.blend.weights}


def _answers(members: Mapping[str, Member], holdout: Holdout[Any]) -> dict[str, Array]:
    if not holdout.size:
        return {}
    return {name: holdout.log_odds(member.model) for name, member in members.items()}


def _choose(answers: Mapping[str, Array], holdout: Holdout[Any]) -> dict[str, float]:
    """The weights of the methods that add something, the greatest first, to three digits."""
    names = list(answers)
    while len(names) > 1:
        stacked = np.stack([answers[name] for name in names], dtype=float)
        weights = holdout.weigh(stacked)
        if not weights.any():
            break
        say = weights * np.std(stacked, axis=-1).reshape(len(names), -1).mean(axis=1)
        if say.min() >= LEAST_SHARE * say.sum():
            shares = weights / weights.sum()
            return {names[at]: float(f"{shares[at]:.3g}") for at in np.argsort(-say)}
        del names[np.argmin(say)]
    return {max(names, key=lambda name: holdout.metrics(answers[name])[holdout.metric]): 1.0}


def _words(blend: WeightedSum) -> str:
    if len(blend.weights) == 1:
        return next(iter(blend.weights))
    return " + ".join(f"{weight:g} {name}" for name, weight in blend.weights.items())

"""The course of a fit for labels: hide, train, weigh, calibrate, and train again on everything."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.splits import hide_annotations
from hyperbranch.models.baselines.labels.frequency import known_labels
from hyperbranch.models.registry import find_method
from hyperbranch.tasks.blending import ENOUGH
from hyperbranch.tasks.fitted import Fitted
from hyperbranch.tasks.labels.blend import LabelBlend
from hyperbranch.tasks.labels.calibrating import calibrate
from hyperbranch.tasks.labels.holdout import LabelHoldout
from hyperbranch.tasks.labels.ranking import LabelRanker
from hyperbranch.tasks.labels.weighing import weigh
from hyperbranch.tasks.members import Member, feasible, fit_members, share_settings
from hyperbranch.tasks.plan import Plan, plan_auto, plan_named
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

log = logging.getLogger(__name__)

RIVALS = ("frequency", "vote", "spectral", "ease")
CANDIDATES = ("khime", *RIVALS)
_CHEAPEST = ("frequency", "vote")
"""Every fit shows their scores."""
_FALLBACK = ("khime", "vote", "ease")
_MOST_NODES, _MOST_FURTHER = 2_000, 4_000
"""On large data, methods are compared on a sample of this size."""
_FEW_ANNOTATIONS = 1_000
_SPLIT, _WEIGH, _CONTROLS = 11, 12, 14  # streams of random numbers


def plan(method: str, settings: Mapping[str, Any]) -> Plan:
    if method == "auto":
        return plan_auto("labels", CANDIDATES, settings)
    return plan_named("labels", method, settings)


def split(
    problem: LabelProblem, members: Mapping[str, Settings], run: Run, *, once: bool
) -> LabelHoldout:
    """A method that trains once loses what is hidden, so less is. One that learns a point for each
    node cannot take a node's annotations back, so still fewer nodes lose them all."""
    if problem.validation is not None:
        return LabelHoldout.of(problem, problem.validation)
    share, annotated = 0.05 if once else 0.1, np.count_nonzero(known_labels(problem))
    nodes = min(int(np.ceil(share * annotated)), _MOST_NODES)
    further = min(int(np.ceil(share * problem.direct.nnz)), _MOST_FURTHER)
    if once and not all(find_method("labels", name).model.inductive for name in members):  # type: ignore[attr-defined]
        nodes = min(nodes, max(nodes // 5, ENOUGH))
    return LabelHoldout.of(problem, hide_annotations(problem, nodes, further, run.rng(_SPLIT)))


def learn(method: str, problem: LabelProblem, settings: Mapping[str, Any], run: Run) -> Fitted:
    chosen = plan(method, settings)
    once = (
        method != "auto"
        and hasattr(chosen.members[method], "epochs")
        and problem.direct.nnz > _FEW_ANNOTATIONS
    )
    holdout = split(problem, chosen.members, run, once=once)
    chosen = (
        chosen.among(feasible("labels", chosen.members, holdout.training))
        if method == "auto"
        else chosen
    )
    members = fit_members("labels", chosen.members, holdout.training, run)
    models = {name: members[name].model for name in chosen.candidates}
    blend = _choose(chosen, models, holdout, run)
    chosen = chosen.narrowed(blend.members)

    ranker = LabelRanker(
        holdout.training, {name: models[name] for name in chosen.candidates}, blend
    )
    outcome = holdout.examine(ranker)
    blend, reliability = calibrate(ranker, holdout, outcome, run.rng(_CONTROLS))
    ranker = replace(ranker, blend=blend)
    scores = {}
    if holdout.hidden.nnz:
        rivals = share_settings("labels", [name for name in _CHEAPEST if name not in members], {})
        everyone = members | fit_members("labels", rivals, holdout.training, run)
        scores = {method: holdout.metrics(ranker, outcome)}
        scores |= {name: _alone(everyone[name], holdout) for name in everyone if name != method}
    if blend.bare.calibration is None:
        log.warning("Too few annotations to hold any out, so probability stays empty.")
    elif holdout.hidden.nnz < ENOUGH:
        log.warning("Few annotations could be held out, so probability is only a rough guess.")

    problem = problem if problem.validation is None else holdout.training
    if not once and holdout.training.direct.nnz < problem.direct.nnz:
        members = fit_members("labels", chosen.members, problem, run.part("all"))
    config = chosen.config() if method == "auto" else chosen.members[method].as_dict()
    kept = [members[name] for name in chosen.members]
    return Fitted(
        problem, kept, blend, str(blend), config, scores, holdout.description, reliability
    )


def _choose(chosen: Plan, models: dict[str, Any], holdout: LabelHoldout, run: Run) -> LabelBlend:
    """Weigh again whenever a method drops out, so that those that remain repeat the choice."""
    if chosen.blend is not None:
        return LabelBlend.of(chosen.blend)
    if max(map(len, holdout.groups)) < ENOUGH:
        return LabelBlend.even(chosen.fallback(_FALLBACK))
    while True:
        blend = weigh(
            LabelRanker(holdout.training, models, LabelBlend.even([])), holdout, run.rng(_WEIGH)
        )
        if blend.members == set(models):
            return blend
        models = {name: model for name, model in models.items() if name in blend.members}


def _alone(member: Member, holdout: LabelHoldout) -> dict[str, float]:
    models = {member.method: member.model}
    return holdout.metrics(LabelRanker(holdout.training, models, LabelBlend.even([member.method])))

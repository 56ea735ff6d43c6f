"""The one course of a fit, for every task: split, train, select and refit."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hyperbranch.models.base import M, P
from hyperbranch.models.registry import find_method, parse_settings
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.runtime.progress import steps
from hyperbranch.runtime.quotas import keeping_to
from hyperbranch.selection.comparison import Estimate
from hyperbranch.tasks.fitted import Fitted, Member
from hyperbranch.tasks.members import (
    feasible,
    fit_member,
    load_libraries,
    memory_of,
    side_by_side,
    suited,
)
from hyperbranch.tasks.plan import Plan
from hyperbranch.tasks.task import ENOUGH, Holdout, Judgement, Metrics, Task
from hyperbranch.tasks.variants import best_variant
from hyperbranch.training.run import Run

log = logging.getLogger(__name__)


def fit(task: Task[P, M], problem: P, plan: Plan, run: Run) -> Fitted[P, M]:
    """Fit the plan's method. A named method takes the same course, as a blend of one."""
    if problem.further_sources and not plan.reads_sources:
        unread = " or ".join(problem.further_sources)
        log.warning("%s does not read %s. The method auto does.", " + ".join(plan.members), unread)
    run = replace(run, is_shared=plan.is_auto)
    load_libraries(plan.lineup.task, plan.members, run)
    with keeping_to(run.jobs), limited_threads(1), steps("Fitting", 4) as begin:
        begin("holding out")
        holdout = task.split(problem, plan, run)
        if plan.weights is None:
            plan = _preselect(task, plan, holdout, run)
        needed = memory_of(plan.lineup.task, plan.members, holdout.training)

        begin(f"training {', '.join(plan.members)}")
        members, models = _train_all(plan, holdout, run, needed)
        problem = task.final_problem(problem, holdout)
        refit = partial(_refit_all, task, plan, problem, holdout, needed)

        begin("validating")
        # `auto` keeps its embedding whatever the verdict, so that refit need not wait for it.
        # On a cluster it does, as two jobs at once would each take all of a worker's threads.
        is_early = plan.is_auto and run.cluster is None
        certain = [name for name in members if is_early and name == plan.lineup.embedding]

        def validate_and_refit(_: Run) -> tuple[Judgement, dict[str, Member[M]]]:
            judgement = holdout.judge(models, plan)
            begin("refitting")
            kept = plan.narrowed(_members_of(judgement)).members
            return judgement, refit([members[name] for name in kept if name not in certain], run)

        both: list[Callable[[Run], Any]] = [
            validate_and_refit,
            lambda _: refit([members[name] for name in certain], run),
        ]
        (judgement, final), embedding = side_by_side(both, replace(run, cluster=None), needed)
        final |= embedding

    metrics = _by_method(judgement, plan.method)
    margins = {
        name: _margins(row, judgement.metrics, holdout.size) for name, row in metrics.items()
    }
    return Fitted(
        problem=problem,
        members=[final[name] for name in members if name in final],
        rules=judgement.rules,
        constants=judgement.constants,
        choice=judgement.choice,
        config=plan.config({name: member.settings for name, member in members.items()}),
        scores={name: plain_scores(row) for name, row in metrics.items()},
        margins=margins,
        held_out=holdout.description if metrics else "",
        reliability=judgement.reliability,
        measures=list(holdout.measures),
        caveats=list(holdout.caveats),
        source_gains=holdout.source_gains,
    )


def plain_scores(metrics: Mapping[str, Estimate | float]) -> dict[str, float]:
    return {name: m.value if isinstance(m, Estimate) else m for name, m in metrics.items()}


def _preselect(task: Task[P, M], plan: Plan, holdout: Holdout[P, M], run: Run) -> Plan:
    """Drop the candidates that cannot run, or that are not worth training on all the data."""
    if tuple(plan.candidates) == plan.lineup.candidates:
        plan = plan.narrowed(suited(plan.lineup.task, plan.candidates, holdout.training))
    able = feasible(plan.lineup.task, plan.members, holdout.training, run.device)
    names = [name for name in plan.candidates if name in able] or list(able)
    plan = replace(plan, members=able, candidates=names)
    if holdout.size < ENOUGH:
        names = [name for name in names if name in plan.lineup.fallback] or names
        log.warning("Too little data to compare methods, so auto takes %s.", " + ".join(names))
        return replace(plan.narrowed(names), weights=dict.fromkeys(names, 1.0))

    sample = task.sample(holdout, run) if len(names) > 1 else None
    if sample is None or sample.size < ENOUGH:
        return plan
    fits = [partial(fit_member, plan.lineup.task, n, sample.training, able[n]) for n in names]
    needed = memory_of(plan.lineup.task, able, sample.training)
    models = {each.method: each.model for each in side_by_side(fits, run.part("sample"), needed)}
    judgement = sample.judge([models], plan)
    log.info("On a sample, the best is %s.", judgement.choice)
    return plan.narrowed(_members_of(judgement))


def _train_all(
    plan: Plan, holdout: Holdout[P, M], run: Run, needed: int
) -> tuple[dict[str, Member[M]], list[dict[str, M]]]:
    """The members, and for each turn the models to judge, which include the cheap rivals.

    Without turns, or in a turn that holds out the same rows, the members themselves are judged.
    """
    task, training = plan.lineup.task, holdout.training
    problems, at_once = holdout.turns or [training], needed * (1 + len(holdout.turns))
    if holdout.turns:  # all turns get the same settings
        kinds = {name: find_method(task, name).model for name in plan.members}
        resolved = {name: kinds[name].resolve(training, plan.members[name]) for name in kinds}
        plan = replace(plan, members=resolved)
    rivals = plan.lineup.cheap_rivals if holdout.size and plan.is_scored else ()
    names = list(dict.fromkeys([*plan.members, *suited(task, rivals, training)]))

    def to_judge(name: str, turn: int, run: Run) -> Member[M]:
        given = plan.members[name].as_dict() if name in plan.members else {}
        if plan.tuned_by_turn and name == plan.method:
            given = dict(plan.tuned_by_turn[turn])
        run = run.part(f"turn-{turn}") if holdout.turns else run
        return fit_member(task, name, problems[turn], parse_settings(task, name, given), run)

    fits: dict[tuple[str, int | None], Callable[[Run], Member[M]]] = {}
    for name in names:
        if name in plan.members:
            fits[name, None] = partial(best_variant, plan, name, holdout, at_once)
        for turn, problem in enumerate(problems):
            differs = problem is not training or (holdout.turns and plan.tuned_by_turn)
            if differs or name not in plan.members:
                fits[name, turn] = partial(to_judge, name, turn)
    found = dict(zip(fits, side_by_side(list(fits.values()), run, at_once), strict=True))
    return {name: found[name, None] for name in plan.members}, [
        {name: (found.get((name, turn)) or found[name, None]).model for name in names}
        for turn in range(len(problems))
    ]


def _members_of(judgement: Judgement) -> set[str]:
    return {name for rule in judgement.rules.values() for name in rule.blend.members}


def _by_method(judgement: Judgement, method: str) -> dict[str, Metrics]:
    """The metrics of the method that predicts, and then those of all others."""
    others = {name: row for name, row in judgement.alone.items() if name != method}
    return {method: judgement.metrics} | others if judgement.metrics else {}


def _margins(metrics: Metrics, of_model: Metrics, size: int) -> dict[str, float]:
    """Of the model's own scores, or else of its lead over a method with these metrics."""
    margins = {}
    for name, own in metrics.items():
        if isinstance(own, Estimate) and isinstance(other := of_model[name], Estimate):
            if metrics is not of_model:
                margin = (other - own).margin()
            else:  # a score without a miss does not vary, and the rule of three bounds it instead
                margin = own.margin() if own.margin() > 1e-9 else 3 / size
            # Every measure lies between 0 and 1, which bounds an interval that nothing else does.
            margins[name] = min(margin, 1.0)
    return margins


def _refit_all(
    task: Task[P, M],
    plan: Plan,
    problem: P,
    holdout: Holdout[P, M],
    needed: int,
    members: Sequence[Member[M]],
    run: Run,
) -> dict[str, Member[M]]:
    """The members for the final problem. Those that the task does not refit stay as they are."""
    fits = []
    for member in members:
        if (given := task.refit_settings(member, problem, holdout, plan)) is not None:
            method = plan.lineup.task, member.method
            settings = parse_settings(*method, given)
            fits.append(partial(fit_member, *method, problem, settings, start=member.model))
    again = side_by_side(fits, run.part("all"), needed)
    return {member.method: member for member in (*members, *again)}

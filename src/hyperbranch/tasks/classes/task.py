"""How the course of fitting treats classes."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.splits import neighbourhood, split_classes, subgraph
from hyperbranch.data.stored import Array
from hyperbranch.metrics.classes import choose_measure, class_measure
from hyperbranch.models.base import ClassModel
from hyperbranch.selection.cases import log_likelihood
from hyperbranch.selection.comparison import deal
from hyperbranch.selection.sources import Assessment, Gains, drop_useless_sources, with_sources
from hyperbranch.tasks.classes.holdout import ClassHoldout
from hyperbranch.tasks.fitted import Member
from hyperbranch.tasks.members import fit_quickly
from hyperbranch.tasks.plan import Lineup, Plan
from hyperbranch.tasks.task import ENOUGH, LARGE, SAMPLE, Holdout, Task
from hyperbranch.training.run import Run

_HELD_OUT_SHARE = 0.2
_CHOOSING_SHARE = 1 / 3
"""Of the held-out nodes."""
_FEWEST_FOR_ONE_TURN = 90
"""With fewer held-out nodes than this, every node that could be held out is, in turn."""
_TURNS = 3
_FEWEST_TO_SCORE = 10
_SAMPLED_ROWS = 2_500
_QUICK: dict[str, dict[str, float]] = {
    "logistic": {"components": 32},
    "boosted": {"hops": 3, "rounds": 25, "learning_rate": 0.2, "leaves": 15},
}
"""The methods by which sources are compared."""
_SPLIT, _SAMPLE = 11, 12  # streams of random numbers
_NO_NODES = np.empty(0, np.int64)

_Holdout: TypeAlias = Holdout[ClassProblem, ClassModel]


class ClassTask(Task[ClassProblem, ClassModel]):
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
        """Hold out the rows marked `validation`, or else a fifth of each class."""
        rng = run.rng(_SPLIT)
        training = _with_validation(problem, rng)
        held, turns = training.validation, []
        if not plan.is_scored:
            scoring = [held]
        elif len(held) >= _FEWEST_FOR_ONE_TURN:
            rest, choosing = split_classes(problem.classes, held, _CHOOSING_SHARE, rng)
            training, scoring = _hiding(replace(training, validation=choosing), rest), [rest]
        else:
            scoring = _turns(problem, rng)
            turns = [_with_validation(_hiding(problem, nodes), rng) for nodes in scoring]

        holdout = _holdout(problem, training, scoring, run)
        # The turns stand for the final model, so they all choose among the sources or none does.
        can_choose = all(len(each.validation) >= ENOUGH for each in (training, *turns))
        if not (problem.further_sources and plan.reads_sources and can_choose):
            return replace(holdout, turns=tuple(turns))
        if not turns:
            training, gains = _choose_sources(holdout, training, scoring[0], run)
            return replace(holdout, training=training, source_gains=gains)
        training, gains = _choose_sources(holdout, training, _NO_NODES, run)
        chosen = [
            _choose_sources(holdout, turn, scoring[number], run.part(f"turn-{number}"))
            for number, turn in enumerate(turns)
        ]
        for source in gains.keys() & set(training.further_sources):
            gains[source] = {
                name: fmean(found.get(source, {}).get(name, 0.0) for _, found in chosen)
                for name in holdout.measures
            }
        turns = [turn for turn, _ in chosen]
        return replace(holdout, training=training, turns=tuple(turns), source_gains=gains)

    def sample(self, holdout: _Holdout, run: Run) -> ClassHoldout | None:
        """The choosing rows judge it."""
        whole, rng = holdout.training, run.rng(_SAMPLE)
        if whole.graph.n_nodes + whole.graph.n_edges <= LARGE:
            return None
        parts = whole.train, whole.validation
        seeds = np.concatenate([rng.permutation(part)[:_SAMPLED_ROWS] for part in parts])
        nodes = neighbourhood(whole.graph, seeds, SAMPLE, rng)
        train, validation = (np.flatnonzero(np.isin(nodes, part)) for part in parts)
        graph = subgraph(whole.graph, nodes)
        part = ClassProblem(graph, whole.names, whole.classes[nodes], train, validation)
        return _holdout(part, part, [validation], run)

    def final_problem(self, problem: ClassProblem, holdout: _Holdout) -> ClassProblem:
        return with_sources(problem, holdout.training.graph.sources)

    def refit_settings(
        self, member: Member[ClassModel], problem: ClassProblem, holdout: _Holdout, plan: Plan
    ) -> Mapping[str, Any] | None:
        """`auto` gives the rows that it drew for validation back to each member that no longer
        needs them. Rows that the user marked `validation` are never trained on."""
        tuned, was_drawn = (
            member.model.tuned_settings(),
            len(holdout.training.train) < len(problem.train),
        )
        return member.settings | tuned if plan.is_auto and was_drawn and tuned is not None else None


def _holdout(
    whole: ClassProblem, training: ClassProblem, scoring: list[Array], run: Run
) -> ClassHoldout:
    nodes = np.concatenate([_NO_NODES, *scoring])
    return ClassHoldout(
        training=training,
        size=len(nodes) if len(nodes) >= _FEWEST_TO_SCORE else 0,
        choosing_size=len(training.validation),
        description=f"{len(nodes):,} validation nodes"
        + (", each held out in turn" if len(scoring) > 1 else ""),
        measures=(choose_measure(whole.classes[training.train], whole.classes[nodes]),),
        whole=whole,
        scoring=tuple(scoring),
        seed=run.seed,
    )


def _with_validation(problem: ClassProblem, rng: np.random.Generator) -> ClassProblem:
    """The problem, with a fifth of each class for validation if it has none and that is enough."""
    if len(problem.validation):
        return problem
    train, validation = split_classes(problem.classes, problem.train, _HELD_OUT_SHARE, rng)
    is_enough = len(validation) >= ENOUGH
    return replace(problem, train=train, validation=validation) if is_enough else problem


def _turns(problem: ClassProblem, rng: np.random.Generator) -> list[Array]:
    """The nodes that each turn holds out. The only training node of a class is never among them."""
    nodes = problem.validation
    if not len(nodes):
        classes = problem.classes[problem.train]
        nodes = problem.train[np.bincount(classes)[classes] > 1]
    if len(nodes) < _FEWEST_TO_SCORE:
        return []
    turns = deal(problem.classes[nodes], rng) % _TURNS
    return [nodes[turns == turn] for turn in range(_TURNS)]


def _hiding(problem: ClassProblem, nodes: Array) -> ClassProblem:
    """The problem with no trace of these nodes' classes."""
    classes = problem.classes.copy()
    classes[nodes] = -1
    train, validation = (np.setdiff1d(part, nodes) for part in (problem.train, problem.validation))
    return replace(problem, classes=classes, train=train, validation=validation)


def _choose_sources(
    holdout: ClassHoldout, training: ClassProblem, scoring: Array, run: Run
) -> tuple[ClassProblem, Gains]:
    """The gains come from the scoring nodes, and so there are none without those."""
    choosing, true = holdout.cases({}, training.validation), holdout.whole.classes[scoring]

    def assess(tried: ClassProblem, part: Run) -> Assessment:
        models = fit_quickly("classes", _QUICK, tried, part).values()
        scores = np.log(1e-3 + np.mean([model.probabilities(tried) for model in models], axis=0))
        names = holdout.measures if len(scoring) else ()
        measures = {name: class_measure(name, true, scores[scoring]) for name in names}
        return Assessment(log_likelihood(choosing, scores[tried.validation].ravel()), measures)

    return drop_useless_sources(training, assess, run)

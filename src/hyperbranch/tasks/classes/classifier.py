"""The estimator for classes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.splits import neighbourhood, split_classes, subgraph
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.io.inputs import read_classes, read_nodes
from hyperbranch.io.read import read_graph
from hyperbranch.metrics.ranking import top_k
from hyperbranch.models.baselines.classes.settling import Settling
from hyperbranch.models.registry import parse_settings
from hyperbranch.tasks.blending import ENOUGH, SAMPLE, BlendingEstimator
from hyperbranch.tasks.classes.holdout import ClassHoldout, log_shares, to_probabilities
from hyperbranch.tasks.holdout import Holdout
from hyperbranch.tasks.members import Member, fit_member
from hyperbranch.tasks.top import Top, count_top
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

_VALIDATION_SHARE = 0.2
_SAMPLED_ROWS = 2_500
_SPLIT, _SAMPLE = 11, 12  # streams of random numbers


class NodeClassifier(BlendingEstimator[ClassProblem]):
    """Predicts the one class of each node, from the network and any features."""

    task = "classes"
    _candidates = ("khgcn", "logistic", "boosted", "mlp", "label-propagation")
    _fallback = ("khgcn", "logistic", "label-propagation")
    _rivals = ("label-propagation",)

    def fit(self, graph: Any, classes: Any) -> Self:
        """Learn from a table of `node class [split]`. Test rows' classes are never seen."""
        graph, known = read_classes(classes, read_graph(graph))
        return self._fit(
            class_problem(graph, known.names, known.classes, known.train, known.validation)
        )

    def predict(self, nodes: Any = None, *, top: Top = 1) -> pd.DataFrame:
        """Each node's `top` likeliest classes: node, class, probability. By default, all nodes."""
        problem = self._fitted.problem
        graph = problem.graph
        count = count_top(top, len(problem.names))
        asked = np.arange(graph.n_nodes) if nodes is None else read_nodes(nodes, graph)
        probabilities = self._probabilities(asked)
        best = top_k(probabilities, count)
        rows = np.repeat(asked, count)
        table = {
            "node": graph.ids[rows],
            "class": problem.names[best.ravel()],
            "probability": np.take_along_axis(probabilities, best, axis=1).ravel(),
        }
        if graph.names is not None:
            table["node_name"] = graph.names[rows]
        return pd.DataFrame(table).infer_objects()

    def _probabilities(self, nodes: Array) -> Array:
        problem, blend = self._fitted.problem, self._fitted.blend
        answers = {name: log_shares(m, problem, nodes) for name, m in self._predictors().items()}
        return to_probabilities(blend.add(answers), blend.calibration)

    def _split(
        self, problem: ClassProblem, members: Iterable[tuple[str, Settings]], run: Run
    ) -> ClassHoldout:
        if len(problem.validation):
            return ClassHoldout(problem)
        rng = run.rng(_SPLIT)
        train, validation = split_classes(problem.classes, problem.train, _VALIDATION_SHARE, rng)
        if len(validation) < ENOUGH:
            return ClassHoldout(problem)
        return ClassHoldout(replace(problem, train=train, validation=validation))

    def _sample(self, holdout: Holdout[ClassProblem], run: Run) -> ClassHoldout:
        whole, rng = holdout.training, run.rng(_SAMPLE)
        parts = whole.train, whole.validation
        seeds = np.concatenate([rng.permutation(part)[:_SAMPLED_ROWS] for part in parts])
        nodes = neighbourhood(whole.graph, seeds, SAMPLE, rng)
        train, validation = (np.flatnonzero(np.isin(nodes, part)) for part in parts)
        graph = subgraph(whole.graph, nodes)
        return ClassHoldout(
            ClassProblem(graph, whole.names, whole.classes[nodes], train, validation)
        )

    def _complete(
        self, member: Member, problem: ClassProblem, holdout: Holdout[ClassProblem], run: Run
    ) -> Member:
        """Give back the rows that were drawn for validation, to a method that can do without."""
        if holdout.training is problem or not isinstance(member.model, Settling):
            return member
        settings = parse_settings(self.task, member.method, member.settings | member.model.settled)
        return fit_member(self.task, member.method, problem, settings, run.part("all"))


def class_problem(
    graph: Graph, names: Array, classes: Array, train: Array, validation: Array
) -> ClassProblem:
    """The problem for these rows. It has no trace of the others, not even a class's name."""
    if not len(train):
        raise InputError("no row of the classes table is left to train on. Mark some as train")
    seen = np.concatenate([train, validation])
    used, renumbered = np.unique(classes[seen], return_inverse=True)
    if len(np.unique(classes[train])) < 2:
        only = names[classes[train[0]]]
        raise InputError(f"every training row has the class {only!r}. Give at least two classes")
    visible = np.full(graph.n_nodes, -1, np.int64)
    visible[seen] = renumbered
    return ClassProblem(graph, names[used], visible, np.sort(train), np.sort(validation))

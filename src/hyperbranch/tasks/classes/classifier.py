"""The estimator for classes."""

from typing import Any, Self

import numpy as np
import pandas as pd

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.stored import Array
from hyperbranch.ensemble.blend import WeightedSum
from hyperbranch.errors import InputError
from hyperbranch.io.inputs import read_classes, read_nodes
from hyperbranch.io.read import read_graph
from hyperbranch.metrics.ranking import top_k
from hyperbranch.models.base import ClassModel
from hyperbranch.tasks.classes.holdout import class_probabilities
from hyperbranch.tasks.classes.task import ClassTask
from hyperbranch.tasks.estimator import Estimator
from hyperbranch.tasks.top import Top, count_top


class NodeClassifier(Estimator[ClassProblem, ClassModel, WeightedSum]):
    """Predicts the one class of each node, from the network and any features."""

    task = "classes"
    definition = ClassTask()

    def fit(self, graph: Any, classes: Any) -> Self:
        """Learn from a table of `node class [split]`. Test rows' classes are never seen."""
        graph, known = read_classes(classes, read_graph(graph))
        return self.fit_problem(
            class_problem(graph, known.names, known.classes, known.train, known.validation)
        )

    def predict(self, nodes: Any = None, *, top: Top = 1) -> pd.DataFrame:
        """Each node's `top` likeliest classes: node, class, probability. By default, all nodes."""
        problem = self.fitted.problem
        graph = problem.graph
        count = count_top(top, len(problem.names))
        asked = np.arange(graph.n_nodes) if nodes is None else read_nodes(nodes, graph)
        probabilities = class_probabilities(self.fitted, asked)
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

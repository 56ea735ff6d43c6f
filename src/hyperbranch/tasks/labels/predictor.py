"""The estimator for labels."""

import logging
from typing import Any, Self

import numpy as np
import pandas as pd

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.io.inputs import read_labelling, read_labels, read_new_edges, read_nodes
from hyperbranch.io.read import read_graph
from hyperbranch.models.base import LabelModel
from hyperbranch.models.baselines.labels.frequency import known_labels
from hyperbranch.tasks.estimator import Estimator
from hyperbranch.tasks.labels.blend import LabelBlend
from hyperbranch.tasks.labels.ranking import LabelRanker, Ranked
from hyperbranch.tasks.labels.support import support
from hyperbranch.tasks.labels.task import LabelTask
from hyperbranch.tasks.top import Top, check_room, count_top

log = logging.getLogger(__name__)


class LabelPredictor(Estimator[LabelProblem, LabelModel, LabelBlend]):
    """Predicts the labels of a taxonomy that each node's annotations lack."""

    task = "labels"
    definition = LabelTask()

    def fit(self, graph: Any, taxonomy: Any, annotations: Any) -> Self:
        """Learn from the network, any features, and the annotations that are recorded."""
        return self.fit_problem(read_labelling(read_graph(graph), taxonomy, annotations))

    def predict(
        self,
        nodes: Any = None,
        *,
        labels: Any = None,
        new_edges: Any = None,
        top: Top = 10,
        by: str | None = None,
    ) -> pd.DataFrame:
        """Each node's `top` best new labels, by "score". By default, for all nodes.

        With `labels`, each label's best new nodes instead, by "probability". `new_edges` joins
        nodes that the fit never saw to the network, and predicts for those. The columns are node,
        label, name, score, probability, rank, support, degree and known_labels.
        """
        if by not in (None, "score", "probability"):
            raise InputError(f"by is score or probability, and not {by!r}")
        problem, first = self.fitted.problem, 0
        if new_edges is not None:
            problem, first = self._with_new_edges(new_edges), problem.graph.n_nodes
        graph, taxonomy = problem.graph, problem.taxonomy
        asked = np.arange(first, graph.n_nodes) if nodes is None else read_nodes(nodes, graph)
        if labels is None:
            return _table(problem, self._best_labels(problem, asked, top, by or "score"))
        wanted, count = read_labels(labels, taxonomy), count_top(top, len(asked))
        for root in taxonomy.ids[wanted[taxonomy.is_root[wanted]]]:
            log.warning("%s is a root, which is never suggested.", root)
        check_room(len(wanted) * count)
        ranker = LabelRanker.of(self.fitted, problem, wanted)
        return _table(problem, ranker.best_nodes(wanted, asked, count, by or "probability"))

    def _best_labels(self, problem: LabelProblem, nodes: Array, top: Top, by: str) -> Ranked:
        count, ranker = (
            count_top(top, problem.taxonomy.n_labels),
            LabelRanker.of(self.fitted, problem),
        )
        check_room(len(nodes) * count)
        taken = np.diff(problem.closure.indptr).max() + problem.taxonomy.is_root.sum()
        if count + taken > len(ranker.columns.labels):
            ranker = LabelRanker.of(self.fitted, problem, np.arange(problem.taxonomy.n_labels))
        return ranker.best_labels(nodes, count, by)

    def _with_new_edges(self, source: Any) -> LabelProblem:
        problem = self.fitted.problem
        for name, model in self.fitted.predictors.items():
            if not model.inductive:
                raise InputError(
                    f"{name} learns a point for each node, so it cannot take new ones. "
                    "Fit with auto or khime, or fit again with the new edges"
                )
        return read_new_edges(source, problem)


def _table(problem: LabelProblem, ranked: Ranked) -> pd.DataFrame:
    graph, taxonomy, (nodes, labels, scores, probabilities, ranks) = (
        problem.graph,
        problem.taxonomy,
        ranked,
    )
    table = {
        "node": graph.ids[nodes],
        "label": taxonomy.ids[labels],
        "name": taxonomy.names[labels],
        "score": scores,
        "probability": probabilities,
        "rank": ranks,
        "support": pd.array(support(problem, nodes, labels), dtype=object),
        "degree": graph.degrees[nodes],
        "known_labels": known_labels(problem)[nodes],
    }
    if graph.names is not None:
        table["node_name"] = graph.names[nodes]
    return pd.DataFrame(table).infer_objects()

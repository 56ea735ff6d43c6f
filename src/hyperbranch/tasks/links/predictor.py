"""The estimator for links."""

import logging
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.stored import Array
from hyperbranch.ensemble.blend import WeightedSum
from hyperbranch.ensemble.calibration import Calibration
from hyperbranch.errors import InputError
from hyperbranch.io.inputs import read_labelling, read_nodes, read_pairs
from hyperbranch.io.read import read_graph
from hyperbranch.models.base import LinkModel
from hyperbranch.tasks.estimator import Estimator
from hyperbranch.tasks.links.holdout import read_held_out
from hyperbranch.tasks.links.ranking import Ranker, ranks_by_source
from hyperbranch.tasks.links.task import LinkTask
from hyperbranch.tasks.top import Top, count_top

log = logging.getLogger(__name__)


class LinkPredictor(Estimator[LinkProblem, LinkModel, WeightedSum]):
    """Predicts missing links, from the network and any features and annotations."""

    task = "links"
    definition = LinkTask()

    def fit(
        self, graph: Any, taxonomy: Any = None, annotations: Any = None, *, validation: Any = None
    ) -> Self:
        """Learn from the edges. `validation`, of `source target [linked]`, is never trained on."""
        problem = link_problem(read_graph(graph), taxonomy, annotations)
        given = read_held_out(validation, problem.graph, "validation")
        return self.fit_problem(replace(problem, validation=given))

    def predict(self, nodes: Any = None, *, pairs: Any = None, top: Top = 10) -> pd.DataFrame:
        """The given pairs, or each node's `top` best missing links. By default, for all nodes.

        The columns are source, target, score, probability and rank. `probability` assumes that
        half of the pairs asked about are links, and `rank` counts within a source.
        """
        graph = self.fitted.problem.graph
        count = count_top(top, graph.n_nodes - 1)
        if pairs is None:
            asked = np.arange(graph.n_nodes) if nodes is None else read_nodes(nodes, graph)
            return self._table(*Ranker.of(self.fitted, self.jobs).best_missing(asked, count))
        if nodes is not None:
            raise InputError("predict takes nodes or pairs, and not both. Leave one out")
        given = read_pairs(pairs, graph)
        if (loops := given[given[:, 0] == given[:, 1], 0]).size:
            log.warning(
                "%s is paired with itself, and such a score means nothing.", graph.ids[loops[0]]
            )
        scores = Ranker.of(self.fitted, self.jobs).score(given)
        return self._table(given, scores, ranks_by_source(given[:, 0], scores))

    def _table(self, pairs: Array, scores: Array, ranks: Array) -> pd.DataFrame:
        graph, calibration = self.fitted.problem.graph, self.fitted.blend.calibration
        ids = pd.Series(graph.ids).infer_objects().array
        table = {
            "source": ids.take(pairs[:, 0]),
            "target": ids.take(pairs[:, 1]),
            "score": scores,
            "probability": calibration(scores) if isinstance(calibration, Calibration) else np.nan,
            "rank": ranks,
        }
        if graph.names is not None:
            table["source_name"], table["target_name"] = graph.names[pairs.T]
        return pd.DataFrame(table, copy=False)


def link_problem(graph: Graph, taxonomy: Any, annotations: Any) -> LinkProblem:
    if not graph.n_edges:
        raise InputError("the network has no edge to learn links from")
    if taxonomy is None and annotations is None:
        return LinkProblem(graph)
    if taxonomy is None or annotations is None:
        raise InputError("a taxonomy and annotations go together. Give both, or neither")
    labelling = read_labelling(graph, taxonomy, annotations)
    return LinkProblem(labelling.graph, None, labelling.taxonomy, labelling.direct)

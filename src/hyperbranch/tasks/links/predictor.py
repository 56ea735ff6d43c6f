"""The estimator for links."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.splits import neighbourhood, split_links, subgraph, without_pairs
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.io.inputs import read_labelling, read_nodes, read_pairs
from hyperbranch.io.read import read_graph
from hyperbranch.models.registry import find_method
from hyperbranch.tasks.blending import SAMPLE, BlendingEstimator
from hyperbranch.tasks.holdout import Holdout
from hyperbranch.tasks.links.holdout import LinkHoldout, read_held_out, with_non_edges
from hyperbranch.tasks.links.ranking import Ranker, ranks_by_source
from hyperbranch.tasks.top import Top, count_top
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

log = logging.getLogger(__name__)

_SAMPLE_SEEDS = 50
_SPLIT, _SAMPLE = 11, 12  # streams of random numbers


class LinkPredictor(BlendingEstimator[LinkProblem]):
    """Predicts missing links, from the network and any features and annotations."""

    task = "links"
    _candidates = ("khgcn", "boosted", "resource-allocation")
    _fallback = ("khgcn", "resource-allocation")
    _rivals = ("degree-product", "resource-allocation")

    def fit(
        self, graph: Any, taxonomy: Any = None, annotations: Any = None, *, validation: Any = None
    ) -> Self:
        """Learn from the edges. `validation`, of `source target [linked]`, is never trained on."""
        problem = link_problem(read_graph(graph), taxonomy, annotations)
        given = read_held_out(validation, problem.graph, "validation")
        return self._fit(replace(problem, validation=given))

    def predict(self, nodes: Any = None, *, pairs: Any = None, top: Top = 10) -> pd.DataFrame:
        """The given pairs, or each node's `top` best missing links. By default, for all nodes.

        The columns are source, target, score, probability and rank. `probability` assumes that
        half of the pairs asked about are links, and `rank` counts within a source.
        """
        graph = self._fitted.problem.graph
        count = count_top(top, graph.n_nodes - 1)
        if pairs is None:
            asked = np.arange(graph.n_nodes) if nodes is None else read_nodes(nodes, graph)
            return self._table(*self._ranker().best_missing(asked, count))
        if nodes is not None:
            raise InputError("predict takes nodes or pairs, and not both. Leave one out")
        given = read_pairs(pairs, graph)
        if (loops := given[given[:, 0] == given[:, 1], 0]).size:
            log.warning(
                "%s is paired with itself, and such a score means nothing.", graph.ids[loops[0]]
            )
        scores = self._ranker().score(given)
        return self._table(given, scores, ranks_by_source(given[:, 0], scores))

    def _ranker(self) -> Ranker:
        return Ranker(self._fitted.problem, self._predictors(), self._fitted.blend, self.jobs)

    def _table(self, pairs: Array, scores: Array, ranks: Array) -> pd.DataFrame:
        graph, calibration = self._fitted.problem.graph, self._fitted.blend.calibration
        ids = pd.Series(graph.ids).infer_objects().array
        table = {
            "source": ids.take(pairs[:, 0]),
            "target": ids.take(pairs[:, 1]),
            "score": scores,
            "probability": calibration(scores) if calibration else np.full(len(scores), np.nan),
            "rank": ranks,
        }
        if graph.names is not None:
            table["source_name"], table["target_name"] = graph.names[pairs.T]
        return pd.DataFrame(table, copy=False)

    def _split(
        self, problem: LinkProblem, members: Iterable[tuple[str, Settings]], run: Run
    ) -> LinkHoldout:
        graph, rng = problem.graph, run.rng(_SPLIT)
        if problem.validation is not None:
            pairs = with_non_edges(problem.validation, graph, rng)
            graph = without_pairs(graph, pairs.nodes)
            if not graph.n_edges:
                raise InputError("every edge is held out, so none is left to learn from")
            return LinkHoldout(replace(problem, graph=graph, validation=pairs))
        models: list[tuple[Any, Settings]] = [
            (find_method(self.task, name).model, settings) for name, settings in members
        ]
        if not all(model.holds_out(settings) for model, settings in models):
            return LinkHoldout(problem)
        holdout = _hide_edges(problem, rng)
        if not holdout.size:
            log.warning("Too few edges or non-edges to hold any out, so probability stays empty.")
        return holdout

    def _sample(self, holdout: Holdout[LinkProblem], run: Run) -> LinkHoldout:
        whole, rng = holdout.training, run.rng(_SAMPLE)
        seeds = np.unique(rng.choice(whole.graph.edges, _SAMPLE_SEEDS))
        nodes = neighbourhood(whole.graph, seeds, SAMPLE, rng)
        direct = None if whole.direct is None else whole.direct[nodes]
        part = LinkProblem(subgraph(whole.graph, nodes), None, whole.taxonomy, direct)
        return _hide_edges(part, rng)


def link_problem(graph: Graph, taxonomy: Any, annotations: Any) -> LinkProblem:
    if not graph.n_edges:
        raise InputError("the network has no edge to learn links from")
    if taxonomy is None and annotations is None:
        return LinkProblem(graph)
    if taxonomy is None or annotations is None:
        raise InputError("a taxonomy and annotations go together. Give both, or neither")
    labelling = read_labelling(graph, taxonomy, annotations)
    return LinkProblem(labelling.graph, None, labelling.taxonomy, labelling.direct)


def _hide_edges(problem: LinkProblem, rng: np.random.Generator) -> LinkHoldout:
    """Hide 5% of the edges, but up to 10% to reach 500, and no more than 50,000."""
    edges = problem.graph.n_edges
    count = min(max(edges // 20, min(edges // 10, 500)), 50_000)
    graph, (pairs,) = split_links(problem.graph, [count], rng)
    if pairs.linked.all():
        return LinkHoldout(problem)
    return LinkHoldout(replace(problem, graph=graph, validation=pairs))

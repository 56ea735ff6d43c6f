"""The table of predicted links, with each one's probability and support."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import logit

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.ensemble.blend import WeightedSum
from hyperbranch.ensemble.calibration import Calibration
from hyperbranch.tasks.links.holdout import shifted
from hyperbranch.tasks.links.ranking import Ranked

_MOST_NAMES = 10
_BLOCK_PAIRS = 4_096


def list_prior(graph: Graph, blend: WeightedSum) -> float:
    """The share of all non-edges that are taken to be links."""
    if blend.missing_share is None:
        return 0.5
    non_edges = graph.n_nodes * (graph.n_nodes - 1) // 2 - graph.n_edges
    return min(blend.missing_share * graph.n_edges / max(non_edges, 1), 0.99)


def link_probabilities(blend: WeightedSum, scores: Array, prior: float) -> Array:
    """The chance of a link, where `prior` of the pairs are links. NaN without a calibration."""
    if not isinstance(blend.calibration, Calibration):
        return np.full(len(scores), np.nan)
    return shifted(blend.calibration, logit(prior))(scores)


def link_table(graph: Graph, ranked: Ranked, probabilities: Array) -> pd.DataFrame:
    ids = pd.Series(graph.ids).infer_objects().array
    table = {
        "source": ids.take(ranked.pairs[:, 0]),
        "target": ids.take(ranked.pairs[:, 1]),
        "score": ranked.scores,
        "probability": probabilities,
        "rank": ranked.ranks,
    }
    if graph.names is not None:
        table["source_name"], table["target_name"] = graph.names[ranked.pairs.T]
    table["support"] = pd.Series(support(graph, ranked.pairs)).infer_objects().array
    return pd.DataFrame(table, copy=False)


def support(graph: Graph, pairs: Array) -> Array:
    """(pairs,) the common neighbours, and then each further network that has the very edge."""
    texts = common_neighbours(graph, pairs)
    for source in graph.sources if len(pairs) else ():
        if source.kind == "network":
            for row in np.flatnonzero(source.rows[pairs[:, 0], pairs[:, 1]]):
                texts[row] += f"{'; ' if texts[row] else ''}an edge in {source.name}"
    return texts


def common_neighbours(graph: Graph, pairs: Array) -> Array:
    """(pairs,) their names. Those of fewest edges come first, as they say the most."""
    by_degree = np.argsort(graph.degrees, kind="stable")
    adjacency, names = graph.adjacency[:, by_degree].sorted_indices(), graph.shown[by_degree]
    texts = np.full(len(pairs), "", object)
    for start in range(0, len(pairs), _BLOCK_PAIRS):
        sources, targets = pairs[start : start + _BLOCK_PAIRS].T
        common = csr_array(adjacency[sources] * adjacency[targets])
        for row, (first, last) in enumerate(pairwise(common.indptr.tolist()), start):
            if last > first:
                shown = names[common.indices[first : min(last, first + _MOST_NAMES)]]
                texts[row] = ", ".join(map(str, shown)) + (
                    ", …" if last - first > len(shown) else ""
                )
    return texts

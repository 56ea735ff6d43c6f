"""The validation pairs that compare, blend and calibrate methods for links."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import LinkProblem, Pairs
from hyperbranch.data.splits import NO_PAIRS, is_edge, labelled_pairs, sample_non_edges
from hyperbranch.data.stored import Array
from hyperbranch.ensemble.calibration import Calibration, cross_calibrated
from hyperbranch.ensemble.stacking import balancing_weights, stack_pairs
from hyperbranch.errors import InputError
from hyperbranch.io.inputs import read_held_out_links
from hyperbranch.metrics.calibration import Reliability, reliability
from hyperbranch.metrics.links import link_metrics
from hyperbranch.models.base import LinkModel
from hyperbranch.tasks.task import LogOddsHoldout

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LinkHoldout(LogOddsHoldout[LinkProblem, LinkModel]):
    @property
    def measures(self) -> tuple[str, ...]:
        return ("auroc",)

    @property
    def _pairs(self) -> Pairs:
        return self.training.validation or labelled_pairs(NO_PAIRS, NO_PAIRS)

    @property
    def size(self) -> int:
        return int(self._pairs.linked.sum())

    @property
    def description(self) -> str:
        return f"{self.size:,} hidden edges and {len(self._pairs.nodes) - self.size:,} non-edges"

    def log_odds(self, model: LinkModel) -> Array:
        return model.score_pairs(self.training, self._pairs.nodes)

    def metrics_of(self, log_odds: Array) -> dict[str, float]:
        return link_metrics(self._pairs.linked, log_odds)

    def stack(self, log_odds: Array) -> Array:
        return stack_pairs(log_odds, self._pairs.linked, balancing_weights(self._pairs.linked))

    def calibration_of(self, log_odds: Array) -> tuple[Calibration, Reliability]:
        """For a world in which half of the pairs are links."""
        linked, counts = self._pairs.linked, balancing_weights(self._pairs.linked)
        calibration = Calibration.fit(log_odds, linked, counts)
        if min(self.size, len(linked) - self.size) < 2:
            return calibration, {}
        probabilities = cross_calibrated(log_odds, linked, counts)
        return calibration, reliability(linked, probabilities, weights=counts)


def read_held_out(source: Any, graph: Graph, name: str) -> Pairs | None:
    """The user's validation or test table, sorted, so that its row order changes nothing."""
    if source is None:
        return None
    nodes, linked = read_held_out_links(source, graph)
    linked = np.ones(len(nodes), bool) if linked is None else linked
    if not linked.any():
        raise InputError(f"the {name} table has no link. Mark its true pairs with linked = 1")
    nodes = np.sort(nodes, axis=1).astype(np.int32)
    order = np.lexsort(nodes.T[::-1])
    pairs = Pairs(nodes[order], linked[order])
    if (edges := is_edge(graph, pairs.nodes)).any():
        log.info("%s %s pairs are edges, and are hidden from training.", f"{edges.sum():,}", name)
    if (denied := edges & ~pairs.linked).any():
        first = " ".join(map(str, graph.ids[pairs.nodes[denied][0]]))
        log.warning(
            "%d edges have linked = 0 in the %s table, such as %s.", denied.sum(), name, first
        )
    return pairs


def with_non_edges(
    pairs: Pairs, graph: Graph, rng: np.random.Generator, *, avoid: Array = NO_PAIRS
) -> Pairs:
    """The pairs themselves if some are not links, and otherwise with as many drawn non-edges."""
    if not pairs.linked.all():
        return pairs
    taken = np.concatenate([pairs.nodes, avoid])
    absent = sample_non_edges(graph, len(pairs.nodes), rng, avoid=taken)
    if not len(absent):
        raise InputError("every pair of nodes is linked, so there is no non-edge to score against")
    return labelled_pairs(pairs.nodes, absent)

"""Methods that are too costly to score every pair of a large graph."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.base import LinkModel


class Shortlisting(LinkModel):
    @abstractmethod
    def cheap_rows(self, problem: LinkProblem, nodes: Array) -> Iterator[Array]:
        """New (len(nodes), all nodes) blocks of quick scores. Each good link is high in some."""

    def score_rows(self, problem: LinkProblem, nodes: Array) -> Array:
        n = problem.graph.n_nodes
        pairs = row_pairs(nodes, np.broadcast_to(np.arange(n), (len(nodes), n)))
        return self.score_pairs(problem, pairs).reshape(len(nodes), n)


def row_pairs(nodes: Array, targets: Array) -> Array:
    """(pairs, 2) int32: each node with each of its row of targets."""
    return np.stack([np.repeat(nodes, targets.shape[1]), targets.ravel()], axis=1, dtype=np.int32)


def bar_known(rows: Array, graph: Graph, nodes: Array) -> Array:
    """Set each node's score for itself and for its neighbours to −inf, in place."""
    rows[graph.adjacency[nodes].nonzero()] = -np.inf
    rows[np.arange(len(nodes)), nodes] = -np.inf
    return rows

"""Two scores for links that learn nothing: the degree product and resource allocation."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import LinkProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.base import LinkModel
from hyperbranch.models.baselines.links.kernels import allocation_pairs, allocation_rows
from hyperbranch.training.run import Run


class Heuristic(LinkModel):
    inductive = True
    reads_features = False

    @classmethod
    def fit(cls, problem: LinkProblem, settings: Any, run: Run) -> Self:
        return cls()


@dataclass(frozen=True, eq=False)
class DegreeProduct(Heuristic, stored_as="DegreeProduct"):
    """deg u · deg v: preferential attachment."""

    def score_pairs(self, problem: LinkProblem, pairs: Array) -> Array:
        return problem.graph.degrees[pairs].prod(axis=1, dtype=float)

    def score_rows(self, problem: LinkProblem, nodes: Array) -> Array:
        degrees = problem.graph.degrees
        return np.outer(degrees[nodes].astype(float), degrees)


@dataclass(frozen=True, eq=False)
class ResourceAllocation(Heuristic, stored_as="ResourceAllocation"):
    """Σ 1/deg w over the common neighbours w."""

    def score_pairs(self, problem: LinkProblem, pairs: Array) -> Array:
        return allocation_pairs(*_lists(problem.graph), pairs.astype(np.int32, order="C"))

    def score_rows(self, problem: LinkProblem, nodes: Array) -> Array:
        return allocation_rows(*_lists(problem.graph), nodes.astype(np.int32))


def _lists(graph: Graph) -> tuple[Array, Array]:
    return graph.adjacency.indptr, graph.adjacency.indices

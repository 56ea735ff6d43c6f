"""What khime's network reads of a block of nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.baselines.labels.frequency import known_labels
from hyperbranch.models.baselines.labels.neighbours import neighbour_strengths
from hyperbranch.models.spectral import extend_coordinates

CUES = 5
COUNTS = 4
_SMALL_SHARE = np.float32(0.02)


@dataclass(frozen=True, eq=False)
class Context:
    """A problem, narrowed to the labels that the network knows."""

    problem: LabelProblem
    labels: Array
    traits: list[Array]
    """Dense rows of the fitted nodes: their spectral coordinates, and any features."""
    curvature: Array
    curvature_weight: float

    @cached_property
    def direct(self) -> csr_array:
        return self.problem.direct[:, self.labels]

    @cached_property
    def ancestors(self) -> csr_array:
        return self.problem.taxonomy.ancestors[self.labels][:, self.labels]

    @cached_property
    def is_a(self) -> Array:
        """(2, edges) the columns of a child and its parent."""
        edges = self.problem.taxonomy.edges
        return np.searchsorted(self.labels, edges[np.isin(edges[:, 0], self.labels)]).T

    @cached_property
    def voters(self) -> csr_array:
        """(nodes, nodes) the say of each neighbour."""
        graph = self.problem.graph
        weights = graph.matrix(
            np.exp(self.curvature_weight * self.curvature.clip(-2, 1), dtype="f")
        )
        weights.data *= neighbour_strengths(graph).data
        return weights

    def close(self, direct: csr_array) -> csr_array:
        return (direct @ self.ancestors).sign()

    def bag(self, direct: csr_array, closed: csr_array) -> csr_array:
        """(rows, 2·labels) with both halves of length 1."""
        halves = [half.copy() for half in (direct, closed)]
        for half in halves:
            counts = np.diff(half.indptr)
            half.data /= np.sqrt(np.repeat(counts, counts), dtype=np.float32)
        return sparse.hstack(halves, format="csr")

    def dense(self, nodes: Array, direct: csr_array) -> Array:
        """(nodes, traits + COUNTS)."""
        known, degrees = np.diff(direct.indptr), self.problem.graph.degrees[nodes]
        counts = np.log1p([known, degrees, self._turnout[nodes], 9 * (known == 0)]).T / 4
        traits = [extend_coordinates(each, self.problem.graph, nodes) for each in self.traits]
        return np.hstack([*traits, counts], dtype=np.float32)

    def cues(self, nodes: Array, closed: csr_array) -> Array:
        """(nodes, CUES, labels) what speaks for each label, for the network to weigh.

        The neighbours' vote by direct and by closed annotations, each as a share and on a
        logarithmic scale, and the share of the label's parents that the node has.
        """
        cues = np.empty((len(nodes), CUES, len(self.labels)), np.float32)
        votes = (self._shares[nodes] @ self._ballots).toarray().reshape(len(nodes), 2, -1)
        cues[:, :2] = votes
        np.log1p(votes / _SMALL_SHARE, out=cues[:, 2:4])
        cues[:, 4] = (closed @ self._children).toarray()
        return cues

    @cached_property
    def _turnout(self) -> Array:
        return self.problem.graph.adjacency @ (known_labels(self.problem) > 0)

    @cached_property
    def _shares(self) -> csr_array:
        """One more voter of the mean weight abstains, so a lone vote is no certainty."""
        total = self.voters @ (known_labels(self.problem) > 0)
        total = np.maximum(total * (1 + 1 / np.maximum(self._turnout, 1)), 1e-30)
        return csr_array(
            sparse.diags_array(np.where(self._turnout > 0, 1 / total, 0), dtype="f") @ self.voters
        )

    @cached_property
    def _ballots(self) -> csr_array:
        return sparse.hstack([self.direct, self.close(self.direct)], format="csr")

    @cached_property
    def _children(self) -> csr_array:
        child, parent = self.is_a
        shares = 1 / np.bincount(child)[child].astype(np.float32)
        return csr_array((shares, (parent, child)), shape=self.ancestors.shape)

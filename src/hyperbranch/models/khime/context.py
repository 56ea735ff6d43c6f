"""What khime's network reads of a block of nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.khime.settings import KhimeConstants
from hyperbranch.models.labels.frequency import known_labels
from hyperbranch.numerics.spectral import extend_coordinates

COUNTS = 4
MAX_KEPT_VOTES = 20_000_000
"""Training keeps all the nodes' votes if they have no more entries than this, of 8 bytes each."""


@dataclass(frozen=True, eq=False)
class Context:
    """A problem, narrowed to the labels that the network knows."""

    problem: LabelProblem
    labels: Array
    coordinates: list[Array]
    """Dense rows of the fitted nodes: their spectral coordinates, then one block a source."""
    curvature: Array
    """The curvature of each edge of the first network."""
    vote_weights: list[csr_array]
    """(nodes, nodes) the weight of each neighbour's vote, in the first network and the others."""
    reads_hints: bool
    constants: KhimeConstants

    @cached_property
    def direct(self) -> csr_array:
        return self.problem.direct[:, self.labels]

    @cached_property
    def closure(self) -> csr_array:
        return self.close(self.direct)

    @cached_property
    def ancestors(self) -> csr_array:
        return self.problem.taxonomy.ancestors[self.labels][:, self.labels]

    @cached_property
    def is_a(self) -> Array:
        """(2, edges) the columns of a child and its parent."""
        edges = self.problem.taxonomy.edges
        return np.searchsorted(self.labels, edges[np.isin(edges[:, 0], self.labels)]).T

    @property
    def n_pair_features(self) -> int:
        return 3 + 2 * (len(self.vote_weights) + self.reads_hints)

    def close(self, direct: csr_array) -> csr_array:
        closed = direct @ self.ancestors
        closed.data[:] = 1  # `sign` would sort the rows first, which takes far longer
        return closed

    def bag(self, direct: csr_array, closed: csr_array) -> csr_array:
        """The annotations as recorded beside their closure, each scaled to rows of length 1."""
        halves = [half.copy() for half in (direct, closed)]
        for half in halves:
            counts = np.diff(half.indptr)
            half.data /= np.sqrt(np.repeat(counts, counts), dtype=np.float32)
        return sparse.hstack(halves, format="csr")

    def node_features(self, nodes: Array, direct: csr_array) -> Array:
        """Each node's coordinates, and then `COUNTS` columns that count its labels and edges."""
        graph, known = self.problem.graph, np.diff(direct.indptr)
        counts = [known, graph.degrees[nodes], self._annotated_degrees[nodes], 9 * (known == 0)]
        blocks = [extend_coordinates(each, graph, nodes) for each in self.coordinates]
        blocks.append(np.log1p(counts).T / self.constants.count_scale)
        return np.hstack(blocks, dtype=np.float32)

    def votes(self, nodes: Array) -> list[csr_array]:
        """(nodes, 2 × labels) the vote of each network, on the annotations and on their closure."""
        return [shares[nodes] @ self._annotations for shares in self._vote_shares]

    def pair_features(
        self, nodes: Array, closed: csr_array, votes: list[csr_array] | None = None
    ) -> csr_array:
        """(nodes, n_pair_features × labels) what speaks for each label, for the network to weigh.

        In order, they are the neighbours' vote as a share, that vote on a logarithmic scale, the
        share of the label's parents that the node has, each further network's logarithmic vote,
        and whether the label is a hint. Each but the share of parents comes twice: once for the
        annotations as recorded, and once for their closure. `votes` saves computing those.
        """
        votes = votes or self.votes(nodes)
        logs = [vote.copy() for vote in votes]
        for each in logs:
            np.log(1 + each.data / np.float32(self.constants.small_share), out=each.data)
        parts = [votes[0], logs[0], closed @ self._parent_shares, *logs[1:]]
        if self.reads_hints:
            parts.append(self._hints[nodes])
        return sparse.hstack(parts, format="csr")

    @cached_property
    def _annotated_degrees(self) -> Array:
        return self.problem.graph.adjacency @ (known_labels(self.problem) > 0)

    @cached_property
    def _vote_shares(self) -> list[csr_array]:
        """Each neighbour's share of the vote. One extra voter abstains, so no share reaches 1."""
        annotated, shares = known_labels(self.problem) > 0, []
        for weights in self.vote_weights:
            voters = weights.sign() @ annotated
            total = np.maximum((weights @ annotated) * (1 + 1 / np.maximum(voters, 1)), 1e-30)
            scale = sparse.diags_array(np.where(voters > 0, 1 / total, 0), dtype=np.float32)
            shares.append(csr_array(scale @ weights, dtype=np.float32))
        return shares

    @cached_property
    def _annotations(self) -> csr_array:
        return sparse.hstack([self.direct, self.closure], format="csr")

    @cached_property
    def _hints(self) -> csr_array:
        assert self.problem.hints is not None
        hints = self.problem.hints.labels()
        both = hints, self.problem.taxonomy.close(hints)
        return sparse.hstack([each[:, self.labels] for each in both], "csr", np.float32)

    @cached_property
    def _parent_shares(self) -> csr_array:
        child, parent = self.is_a
        shares = 1 / np.bincount(child)[child].astype(np.float32)
        return csr_array((shares, (parent, child)), shape=self.ancestors.shape)

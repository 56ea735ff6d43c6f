"""The network: undirected, simple and immutable."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.stored import Array, Stored

Weighting: TypeAlias = Literal["ignore", "length", "strength"]


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Stored):
    """An undirected simple network. Nodes and edges are sorted, so row order changes no result."""

    ids: Array
    """(nodes,) the user's own ids, as objects. A node is an index into this."""
    edges: Array
    """(edges, 2) int32, the smaller node first, sorted."""
    position: Array
    """(edges,) where each edge first stood in the input."""
    flipped: Array
    """(edges,) whether the input named the larger node first."""
    weights: Array | None = None
    """(edges,) float64, or None where weights are ignored."""
    weighting: Weighting = "ignore"
    features: Array | csr_array | None = None
    """(nodes, features) float32."""
    names: Array | None = None
    """(nodes,) a name to show beside each id, such as a gene symbol, or ""."""

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        return len(self.edges)

    @cached_property
    def degrees(self) -> Array:
        return np.bincount(self.edges.ravel(), minlength=self.n_nodes)

    @cached_property
    def adjacency(self) -> csr_array:
        """(nodes, nodes) float32 ones, with sorted int32 indices."""
        return self.matrix(np.ones(self.n_edges, np.float32))

    def matrix(self, values: Array) -> csr_array:
        """One value an edge as a symmetric matrix. Its entries lie as `adjacency`'s, zeros too."""
        low, high = self.edges.T
        entries = np.concatenate([high, low]), np.concatenate([low, high])
        return csr_array((np.tile(values, 2), entries), shape=(self.n_nodes, self.n_nodes))

    def listed(self) -> tuple[Array, Array]:
        """The edges in the input's order and direction, and the index of each in `edges`."""
        order = np.argsort(self.position, kind="stable")
        return np.where(self.flipped[:, None], self.edges[:, ::-1], self.edges)[order], order

    def keep_edges(self, kept: Array) -> "Graph":
        """The same nodes, with the edges that a boolean mask keeps."""
        return replace(
            self,
            edges=self.edges[kept],
            position=self.position[kept],
            flipped=self.flipped[kept],
            weights=None if self.weights is None else self.weights[kept],
        )

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} edges)"

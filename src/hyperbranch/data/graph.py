"""The network: undirected, simple and immutable."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.account import Account
from hyperbranch.data.sources import Source
from hyperbranch.data.stored import Array, Stored

Weighting: TypeAlias = Literal["ignore", "length", "strength"]


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Stored, stored_as="Graph"):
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
    aliases: Array | None = None
    """(aliases,) other names for the nodes."""
    alias_nodes: Array | None = None
    """(aliases,) the node of each, or a negative number for a name that fits several."""
    accounts: tuple[Account, ...] = ()
    """What became of the rows of each input."""
    min_weight: float | None = None
    """The weight below which edges were dropped."""
    sources: tuple[Source, ...] = ()
    """Further networks, text and sequences of the same nodes."""

    @staticmethod
    def from_edges(
        edges: Any, *, nodes: Any = None, features: Any = None, weights: Weighting = "ignore"
    ) -> "Graph":
        """A graph from (source, target[, weight]) rows.

        The rows of the `features` matrix follow `nodes`. Without those, row i is node i.
        """
        from hyperbranch.data import adapters

        return adapters.from_edges(edges, nodes, features, weights)

    @staticmethod
    def from_networkx(
        graph: Any,
        *,
        weights: Weighting = "ignore",
        weight: str = "weight",
        features: str | None = None,
    ) -> "Graph":
        """A graph from NetworkX. `weight` names an edge attribute, and `features` a node's."""
        from hyperbranch.data import adapters

        return adapters.from_networkx(graph, weight, features, weights)

    @staticmethod
    def from_scipy(
        matrix: Any, *, ids: Any = None, features: Any = None, weights: Weighting = "ignore"
    ) -> "Graph":
        """A graph from an adjacency matrix. `ids` names its rows, which are otherwise 0, 1, …"""
        from hyperbranch.data import adapters

        return adapters.from_scipy(matrix, ids, features, weights)

    @staticmethod
    def from_pyg(data: Any, *, weights: Weighting = "ignore") -> "Graph":
        """A graph from the `edge_index`, `edge_weight` and `x` of a PyTorch Geometric `Data`."""
        from hyperbranch.data import adapters

        return adapters.from_pyg(data, weights)

    def to_networkx(self, *, edges: Any = None, nodes: Any = None) -> Any:
        """A NetworkX graph, with the columns of result tables as edge and node attributes."""
        from hyperbranch.data import adapters

        return adapters.to_networkx(self, edges, nodes)

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        return len(self.edges)

    @property
    def shown(self) -> Array:
        """(nodes,) what to call each node: its name, or its id where it has none."""
        return self.ids if self.names is None else np.where(self.names == "", self.ids, self.names)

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

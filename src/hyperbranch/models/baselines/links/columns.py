"""What boosted trees know of a pair of nodes. Each column is the same in either direction."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.models.baselines.links.kernels import (
    allocation_rows,
    dense_products,
    path_scores,
    sparse_products,
)
from hyperbranch.models.diffusion import normalised_adjacency

_SCALES = (8, 32)
"""Besides all coordinates, the first few of them tell coarser regions apart."""
_FEW_FEATURES = 16


@dataclass(frozen=True, eq=False)
class PairColumns:
    graph: Graph
    coordinates: Array
    """(nodes, dim) spectral."""
    traits: list[Array]
    """Dense descriptions of the nodes: their condensed features, and their labels."""
    labels: csr_array | None
    """Rows of length 1, from `weighed_labels`."""

    def table(self, pairs: Array) -> Array:
        """(pairs, columns) float32."""
        ends = pairs.astype(np.int32)
        swap = np.diff(self._places[ends], axis=1)[:, 0] > 0  # the busier end's walk is shared
        ends[swap] = ends[swap, ::-1]
        order = np.argsort(ends[:, 0], kind="stable")
        table = np.column_stack(list(self._columns(ends[order]))).astype(np.float32)
        return table[np.argsort(order)]

    def cheap_rows(self, nodes: Array) -> Iterator[Array]:
        adjacency, degrees = self.graph.adjacency, self.graph.degrees.astype(np.float32)
        yield allocation_rows(adjacency.indptr, adjacency.indices, nodes.astype(np.int32))
        yield np.maximum(self._directions[-1][nodes] @ self._directions[-1].T, 0.01) * degrees**0.5
        for own, around in self._views:
            yield (own[nodes] + around[nodes]) @ around.T

    def _columns(self, ends: Array) -> Iterator[Array]:
        adjacency, parts = self.graph.adjacency, self._components[ends]
        yield path_scores(adjacency.indptr, adjacency.indices, ends)
        yield self._of_nodes[ends].reshape(len(ends), -1)
        yield self.graph.degrees[ends].prod(axis=1, dtype=float)
        yield parts[:, 0] == parts[:, 1]
        for directions in self._directions:
            yield dense_products(directions, directions, ends)
        for own, around in self._views:
            for left, right in (own, own), (own, around), (around, own), (around, around):
                yield dense_products(left, right, ends)
        for trait in self.traits:
            gaps = np.abs(trait[ends[:, 0]] - trait[ends[:, 1]])
            yield np.linalg.norm(gaps, axis=1)
            if trait.shape[1] <= _FEW_FEATURES:
                yield gaps
        if (labels := self.labels) is not None:
            yield sparse_products(labels.indptr, labels.indices, labels.data, labels.shape[1], ends)

    @cached_property
    def _places(self) -> Array:
        return np.argsort(np.argsort(self.graph.degrees, kind="stable"))

    @cached_property
    def _components(self) -> Array:
        return connected_components(self.graph.adjacency, directed=False)[1]

    @cached_property
    def _of_nodes(self) -> Array:
        degrees, parts = self.graph.degrees, self._components
        columns = [
            degrees,
            self.graph.adjacency @ degrees / np.maximum(degrees, 1),
            np.bincount(parts)[parts],
        ]
        columns += [np.linalg.norm(trait, axis=1) for trait in self.traits]
        columns += [] if self.labels is None else [np.diff(self.labels.indptr)]
        return np.column_stack(columns).astype(np.float32)

    @cached_property
    def _directions(self) -> list[Array]:
        return [normalize(self.coordinates[:, :dim].astype("f")) for dim in (*_SCALES, None)]

    @cached_property
    def _views(self) -> list[tuple[Array, Array]]:
        """The direction of each trait, and of that trait two hops around."""
        step = normalised_adjacency(self.graph)
        return [(own, normalize(step @ (step @ own))) for own in map(normalize, self.traits)]


def weighed_labels(closure: csr_array) -> csr_array:
    """A rare label that two nodes share says more than a common one."""
    rarity = np.log((1 + closure.shape[0]) / (1 + closure.sum(axis=0)))
    return csr_array(normalize(closure @ diags_array(rarity.astype(np.float32))))

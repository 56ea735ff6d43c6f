"""What boosted trees know of a pair of nodes. Unless links are directed, its order is no matter.

Saved trees refer to columns by number, so a new column goes after all the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from hyperbranch.data.graph import Graph
from hyperbranch.data.links import Links
from hyperbranch.data.stored import Array, Stored
from hyperbranch.models.features import directions_of
from hyperbranch.models.links.ease import LinkEase
from hyperbranch.models.links.kernels import (
    COMMON_NEIGHBOURS,
    allocation_rows,
    dense_products,
    neighbour_products,
    oriented,
    path_scores,
    sparse_products,
)
from hyperbranch.models.links.link_columns import LinkColumns, LinkConstants
from hyperbranch.models.links.pagerank import PageRank
from hyperbranch.models.sources import source_rows
from hyperbranch.numerics.operators import smoothing_step


@dataclass(frozen=True, eq=False)
class RankingConstants(Stored, stored_as="RankingConstants"):
    """The constants of the columns that tell a link from a near miss."""

    pagerank_tolerance: float
    ease_ridge: float
    pagerank_restart: float = 0.2
    ease_items: int = 2_000
    most_neighbours: int = 24
    """How many of one node's neighbours are compared with the other node."""
    sharpness: float = 2.0
    """The power to which edge strengths count in a network's rows."""
    cosine_weight: float = 10.0
    pagerank_floor: float = 5e-4
    """One column is (PageRank + pagerank_floor) · exp(cosine_weight · cosine)."""


@dataclass(frozen=True, eq=False)
class ColumnConstants(Stored, stored_as="ColumnConstants"):
    """A model stores these constants, so changing a default does not change its predictions."""

    spectral_scales: tuple[int, ...] = (8, 32)
    """Pairs are also compared on this many leading coordinates, which show coarser regions."""
    few_features: int = 16
    """With no more features than this, a pair's difference in each feature gets a column."""
    ranking: RankingConstants | None = None
    smooths_by_lengths: bool = True
    """Whether edges that have lengths count by them when attributes are smoothed."""
    links: LinkConstants | None = None


class PairColumns:
    """The columns for the pairs of one graph.

    `coordinates` are spectral. Each of `attributes` is dense (nodes, width): the condensed
    features, labels or another source. `labels` and `words` are sparse rows of length 1.
    """

    def __init__(
        self,
        graph: Graph,
        coordinates: Array,
        attributes: list[Array],
        labels: csr_array | None,
        words: csr_array | None,
        constants: ColumnConstants,
    ) -> None:
        self._graph, self._attributes, self._labels = graph, attributes, labels
        self._few_features = constants.few_features
        self._component = connected_components(graph.adjacency, directed=False)[1]
        self._node_table = self._describe_nodes()
        scales = (*constants.spectral_scales, None)
        self._spectral = [directions_of(coordinates[:, :dim].astype("f")) for dim in scales]
        evenly = graph.weighting == "length" and not constants.smooths_by_lengths
        step = smoothing_step(replace(graph, weights=None) if evenly else graph)
        self._own_and_smoothed = [
            (own, directions_of(step @ (step @ own))) for own in map(directions_of, attributes)
        ]
        sparse_rows = [rows for rows in (words, labels) if rows is not None]
        self._ranking = constants.ranking and _RankingColumns(graph, sparse_rows, constants.ranking)
        self._links = constants.links and LinkColumns(Links(graph), constants.links)

    def table(self, pairs: Array) -> Array:
        """(pairs, columns) float32. The first columns are those of `path_scores`."""
        ends, places = oriented(pairs, self._graph)
        columns = [each.astype(np.float32, copy=False) for each in self._columns(ends)]
        return np.column_stack(columns)[places]

    def similarities(self, pairs: Array) -> list[Array]:
        """The cheapest columns: the cosine of the spectral coordinates, and of each attribute."""
        vectors = [self._spectral[-1], *(own for own, _ in self._own_and_smoothed)]
        return [dense_products(rows, rows, pairs) for rows in vectors]

    def shortlist_rows(self, nodes: Array) -> Iterator[Array]:
        adjacency, degrees = self._graph.adjacency, self._graph.degrees.astype(np.float32)
        yield allocation_rows(adjacency.indptr, adjacency.indices, nodes.astype(np.int32))
        yield np.maximum(self._spectral[-1][nodes] @ self._spectral[-1].T, 0.01) * degrees**0.5
        for own, smoothed in self._own_and_smoothed:
            yield (own[nodes] + smoothed[nodes]) @ smoothed.T
        if self._ranking:
            yield from self._ranking.shortlist_rows(nodes)
        if self._links:
            yield from self._links.shortlist_rows(nodes)

    def _columns(self, ends: Array) -> Iterator[Array]:
        adjacency, components = self._graph.adjacency, self._component[ends]
        yield (paths := path_scores(adjacency.indptr, adjacency.indices, ends))
        yield self._node_table[ends].reshape(len(ends), -1)
        yield self._graph.degrees[ends].prod(axis=1, dtype=float)
        yield components[:, 0] == components[:, 1]
        for directions in self._spectral:
            yield dense_products(directions, directions, ends)
        for vectors in self._own_and_smoothed:
            yield from (dense_products(left, right, ends) for left in vectors for right in vectors)
        for attribute in self._attributes:
            differences = np.abs(attribute[ends[:, 0]] - attribute[ends[:, 1]])
            yield np.linalg.norm(differences, axis=1)
            if attribute.shape[1] <= self._few_features:
                yield differences
        if self._labels is not None:
            yield _products(self._labels, ends)
        if self._ranking:
            yield paths[:, [COMMON_NEIGHBOURS]] / np.maximum(self._graph.degrees[ends], 1)
            yield from self._ranking.columns(ends)
        if self._links:
            yield from self._links.columns(ends)

    def _describe_nodes(self) -> Array:
        degrees = self._graph.degrees
        neighbour_degrees = self._graph.adjacency @ degrees / np.maximum(degrees, 1)
        columns = [degrees, neighbour_degrees, np.bincount(self._component)[self._component]]
        columns += [np.linalg.norm(attribute, axis=1) for attribute in self._attributes]
        columns += [] if self._labels is None else [np.diff(self._labels.indptr)]
        return np.column_stack(columns).astype(np.float32)


class _RankingColumns:
    """PageRank, EASE, and the exact cosines of words, labels, weighted edges and other sources."""

    def __init__(
        self, graph: Graph, sparse_rows: list[csr_array], constants: RankingConstants
    ) -> None:
        self._graph, self._constants = graph, constants
        walk = constants.pagerank_restart, constants.pagerank_tolerance
        self._pagerank = PageRank(graph.strength_matrix(), *walk)
        self._ease = LinkEase(graph, constants.ease_items, constants.ease_ridge)
        self._networks = [source.rows for source in graph.sources if source.kind == "network"]
        own, *further = source_rows(replace(graph, features=None), constants.sharpness).values()
        sources = further if graph.weights is None else [own, *further]
        self._sparse_rows = sparse_rows + [rows for rows in sources if isinstance(rows, csr_array)]

    def columns(self, ends: Array) -> Iterator[Array]:
        yield (pagerank := self._pagerank.pairs(ends))
        yield pagerank[:, 0] / self._pagerank.sums[ends[:, 1]]
        yield pagerank[:, 0] * self._pagerank.sums[ends[:, 0]]
        ease = self._ease.pairs(ends), self._ease.pairs(ends[:, ::-1])
        yield from (*ease, ease[0] + ease[1])
        for rows in self._sparse_rows:
            yield (cosine := _products(rows, ends)[:, 0])
            yield self._near_and_alike(pagerank.sum(axis=1), cosine)
            yield self._neighbour_cosines(rows, ends)
            yield self._neighbour_cosines(rows, np.ascontiguousarray(ends[:, ::-1]))
        for network in self._networks:
            yield network[ends[:, 0], ends[:, 1]]
        if self._graph.weights is not None:
            yield self._pagerank.sums[ends]

    def shortlist_rows(self, nodes: Array) -> Iterator[Array]:
        pagerank = self._pagerank.rows(nodes)
        for rows in self._sparse_rows:
            cosines = (rows @ rows[nodes].T).toarray().T
            yield self._near_and_alike(pagerank, cosines) * np.sqrt(self._graph.degrees + 1)
        yield pagerank
        yield self._ease.rows(nodes)
        for network in self._networks:
            yield csr_array(network[nodes]).toarray()

    def _near_and_alike(self, pagerank: Array, cosine: Array) -> Array:
        constants = self._constants
        return (pagerank + constants.pagerank_floor) * np.exp(constants.cosine_weight * cosine)

    def _neighbour_cosines(self, rows: csr_array, pairs: Array) -> Array:
        adjacency, most = self._graph.adjacency, self._constants.most_neighbours
        matrix = rows.indptr, rows.indices, rows.data
        return neighbour_products(
            adjacency.indptr, adjacency.indices, matrix, rows.shape[1], pairs, most
        )


def _products(rows: csr_array, pairs: Array) -> Array:
    return sparse_products(rows.indptr, rows.indices, rows.data, rows.shape[1], pairs)

"""The network: undirected, simple and immutable."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data import adapters
from hyperbranch.data.building import (
    EdgeRows,
    Events,
    Origin,
    Weighting,
    Weights,
    simplify,
    weighting_of,
)
from hyperbranch.data.features import FeatureEncoding, arrange_features, fit_encoding, row_ids
from hyperbranch.data.ids import (
    UNKNOWN,
    find,
    is_among,
    lookalike_notice,
    no_overlap,
    number_ids,
    objects,
    pair_keys,
)
from hyperbranch.data.kinds import UNKNOWN_KIND, kinds_by_column, number_kinds
from hyperbranch.data.sources import Source, place_rows
from hyperbranch.data.stored import Array, Stored
from hyperbranch.data.summary import InputSummary, counted
from hyperbranch.errors import option


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Stored, stored_as="Graph", stored_fields={"inputs": "accounts"}):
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
    """(aliases,) the node that each alias names, or a negative number if it fits several."""
    shared_aliases: dict[str, list[Any]] = field(default_factory=dict, compare=False)
    """For each alias that fits several nodes, the ids of those nodes."""
    feature_encoding: FeatureEncoding | None = field(default=None, compare=False)
    """How the input's columns became `features`, unless they were a sparse matrix."""
    inputs: tuple[InputSummary, ...] = field(default=(), compare=False)
    """What became of the rows of each input."""
    min_weight: float | None = None
    """The weight below which edges were dropped."""
    sources: tuple[Source, ...] = ()
    """Further networks, text and sequences of the same nodes."""
    absolute_weights: bool = False
    """Whether the weights are the absolute values of those given."""
    kinds: Array | None = None
    """(nodes,) int32: what each node is, such as a drug or a target. It indexes `kind_names`."""
    kind_names: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    """If two kinds shared ids, what each one's ids were made to start with, such as "userId:"."""
    directions: Array | None = None
    """(edges, 2) whether each edge runs from its smaller node, and whether from its larger.

    None unless the network was read as directed."""
    events: Events | None = None
    """When the edges occurred, if the input has dates."""
    origin: Origin = field(default_factory=Origin, compare=False, metadata={"stored": False})

    @staticmethod
    def from_edges(
        edges: Any,
        *,
        nodes: Any = None,
        features: Any = None,
        weights: Weights = "auto",
        absolute_weights: bool = False,
        bipartite: bool | None = None,
    ) -> "Graph":
        """A graph from a list of edges.

        Args:
            edges: rows of (source, target) or (source, target, weight).
            nodes: the ids of the nodes, which may include nodes without edges.
            features: a matrix with one row for each of `nodes`. Without `nodes`, row i belongs to
                node i, or to node i + 1 if the nodes count from 1.
            weights: whether a weight is a "strength" or a "length", or is to be ignored. "auto"
                ignores weights too, but refuses a network that makes no sense without them.
            absolute_weights: whether to take each weight's absolute value, as for correlations.
            bipartite: whether sources and targets are two kinds of node. By default they are if
                no id is both.
        """
        rows = adapters.list_rows(edges, nodes, features)
        return _announced(rows, weights, absolute_weights, bipartite)

    @staticmethod
    def from_networkx(
        graph: Any,
        *,
        weights: Weights = "auto",
        weight: str = "weight",
        features: str | None = None,
        absolute_weights: bool = False,
    ) -> "Graph":
        """A graph from NetworkX, where `weight` and `features` name attributes of edges and nodes.

        `weights` and `absolute_weights` are as for `from_edges`.
        """
        return _announced(
            adapters.networkx_rows(graph, weight, features), weights, absolute_weights
        )

    @staticmethod
    def from_scipy(
        matrix: Any,
        *,
        ids: Any = None,
        features: Any = None,
        weights: Weights = "auto",
        absolute_weights: bool = False,
    ) -> "Graph":
        """A graph from an adjacency `matrix`, whose rows are the nodes `ids`, or else 0, 1, …

        `features` has the same rows. `weights` and `absolute_weights` are as for `from_edges`.
        """
        return _announced(adapters.scipy_rows(matrix, ids, features), weights, absolute_weights)

    @staticmethod
    def from_pyg(
        data: Any, *, weights: Weights = "auto", absolute_weights: bool = False
    ) -> "Graph":
        """A graph from the `edge_index`, `edge_weight` and `x` of a PyTorch Geometric `Data`.

        `weights` and `absolute_weights` are as for `from_edges`.
        """
        return _announced(adapters.pyg_rows(data), weights, absolute_weights)

    def to_networkx(self, *, edges: Any = None, nodes: Any = None) -> Any:
        """A NetworkX graph, with the columns of the tables `edges` and `nodes` as attributes.

        If this graph came from NetworkX, the result has that graph's attributes too. A table of
        directed curvature gives a DiGraph.
        """
        tables = [table for table in (edges, nodes) if table is not None]
        directed = self.directed or any(table.attrs.get("directed") for table in tables)
        graph = self.with_directions() if directed else self
        ends, order = graph.listed()
        weights = None if graph.weights is None else graph.weights[order]
        result = adapters.to_networkx(self.ids, ends, weights, self.origin.networkx, directed)
        adapters.add_attributes(result, edges, nodes)
        return result

    def with_directions(self) -> "Digraph":
        """The edges as the input directed them, where u→v is not v→u."""
        edges, position, weights = self.edges, self.position, self.weights
        flipped, given = self.flipped, self.origin.directed_edges
        if self.origin.symmetric:
            edges, flipped = edges.repeat(2, axis=0), np.column_stack([flipped, ~flipped]).ravel()
            position, weights = position.repeat(2), None if weights is None else weights.repeat(2)
        elif given is not None:  # nodes may have been added since, or edges removed
            edges = find(given.ids, self.ids)[given.edges]
            kept = is_among(pair_keys(edges, self.n_nodes), pair_keys(self.edges, self.n_nodes))
            edges, position, flipped = edges[kept], given.position[kept], given.flipped[kept]
            weights = None if weights is None or given.weights is None else given.weights[kept]
        elif self.directions is not None:  # as in a saved model, which has no origin
            edge, flipped = np.nonzero(self.directions)
            edges, position = edges[edge], position[edge]
            weights = None if weights is None else weights[edge]
        edges = np.where(flipped[:, None], edges[:, ::-1], edges)
        return Digraph(self.ids, self.shown, edges, position, weights, self.weighting)

    def as_directed(self) -> "Graph":
        """The same graph, with the `directions` that its input gave."""
        arcs, keys = self.with_directions().edges, pair_keys(self.edges, self.n_nodes)
        edge = np.searchsorted(keys, pair_keys(arcs, self.n_nodes))
        directions = np.zeros((self.n_edges, 2), bool)
        directions[edge, (arcs[:, 0] > arcs[:, 1]).astype(np.intp)] = True
        return replace(self, directions=directions)

    def with_kinds(self, nodes: Array, names: Array) -> "Graph":
        """The same graph, in which these nodes are of the kinds that `names` gives."""
        known = np.full(self.n_nodes, UNKNOWN_KIND, object)
        if self.kinds is not None:
            known = objects(self.kind_names)[self.kinds]
        kinds, kind_names = number_kinds(known, nodes, names)
        return replace(self, kinds=kinds, kind_names=kind_names) if len(kind_names) > 1 else self

    @property
    def directed(self) -> bool:
        return self.directions is not None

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
        places = self.edge_numbers
        ones = np.ones(places.nnz, np.float32)
        return csr_array((ones, places.indices, places.indptr), places.shape)

    @property
    def strengths(self) -> Array:
        """(edges,) float64: how strongly each edge ties its two nodes.

        A length counts as its inverse, and without weights every edge has the strength 1.
        Methods read the weights only through this, so that they all agree on what they mean.
        """
        if self.weights is None:
            return np.ones(self.n_edges)
        return 1 / self.weights if self.weighting == "length" else self.weights

    def strength_matrix(self, unit: Callable[[Array], float] = np.max) -> csr_array:
        """(nodes, nodes) float32 strengths, divided by their `unit`, such as their maximum."""
        if self.weights is None or not self.n_edges:
            return self.adjacency
        strengths = self.strengths
        return self.matrix((strengths / unit(strengths)).astype(np.float32))

    def with_strengths(self) -> "Graph":
        """The same graph, with any lengths turned into strengths.

        Curvature tells a length from a strength, so a method takes its curvature from this graph.
        """
        return self._from_lengths if self.weighting == "length" else self

    @cached_property
    def _from_lengths(self) -> "Graph":
        """The graph with strengths is built once, so that its cached results are found again."""
        return replace(self, weights=self.strengths, weighting="strength")

    def matrix(self, values: Array) -> csr_array:
        """A symmetric matrix with one value for each edge.

        It stores the same entries as `adjacency`, in the same order, even where a value is zero.
        """
        places = self.edge_numbers
        entries = values.take(places.data), places.indices.copy(), places.indptr.copy()
        return csr_array(entries, places.shape)

    @cached_property
    def edge_numbers(self) -> csr_array:
        """(nodes, nodes) for each entry of `adjacency`, its edge's row in `edges`."""
        (low, high), numbers = self.edges.T, np.arange(self.n_edges, dtype=np.int32)
        entries = np.concatenate([high, low]), np.concatenate([low, high])
        return csr_array((np.tile(numbers, 2), entries), shape=(self.n_nodes, self.n_nodes))

    def listed(self) -> tuple[Array, Array]:
        """The edges in the input's order and direction, and the index of each in `edges`."""
        order = np.argsort(self.position, kind="stable")
        return np.where(self.flipped[:, None], self.edges[:, ::-1], self.edges)[order], order

    def keep_edges(self, kept: Array) -> "Graph":
        """The same nodes, with the edges that a boolean mask keeps, or that indices list."""
        events = self.events
        if events is not None:
            place = np.full(self.n_edges, -1, np.int32)
            place[kept] = np.arange(len(place[kept]))
            events = replace(events, edge=place[events.edge])
            events = events.keep(events.edge >= 0)
        return replace(
            self,
            edges=self.edges[kept],
            position=self.position[kept],
            flipped=self.flipped[kept],
            weights=None if self.weights is None else self.weights[kept],
            directions=None if self.directions is None else self.directions[kept],
            events=events,
        )

    def renumbered(self, places: Array, ids: Array) -> "Graph":
        """The graph over these `ids`, in which node i has become node `places[i]`.

        The other nodes are new. They have no edges and no features, and their kind is unknown.
        """
        size, ends = len(ids), places[self.edges].astype(np.int32)
        turned = ends[:, 0] > ends[:, 1]

        def placed(values: Array, missing: Any) -> Array:
            result = np.full(size, missing, values.dtype)
            result[places] = values
            return result

        kinds, kind_names, owners = self.kinds, self.kind_names, self.alias_nodes
        if kinds is not None:
            if size > self.n_nodes and UNKNOWN_KIND not in kind_names:
                kind_names = (*kind_names, UNKNOWN_KIND)
            kinds = placed(kinds, (*kind_names, UNKNOWN_KIND).index(UNKNOWN_KIND))
        if owners is not None:
            owners = np.where(owners < 0, owners, places[owners.clip(0)])
        directions, events = self.directions, self.events
        if directions is not None:
            directions = np.where(turned[:, None], directions[:, ::-1], directions)
        return replace(
            self,
            ids=ids,
            edges=np.sort(ends, axis=1),
            flipped=self.flipped ^ turned,
            features=None if self.features is None else place_rows(self.features, places, size),
            sources=tuple(source.renumbered(places, size) for source in self.sources),
            names=None if self.names is None else placed(self.names, ""),
            alias_nodes=owners,
            kinds=kinds,
            kind_names=kind_names,
            directions=directions,
            events=events and replace(events, flipped=events.flipped ^ turned[events.edge]),
        ).keep_edges(np.argsort(pair_keys(ends, size)))

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} edges)"


@dataclass(frozen=True, eq=False)
class Digraph:
    """A directed network. Its fields mean what a `Graph`'s do, but an edge is (source, target)."""

    ids: Array
    shown: Array
    edges: Array
    position: Array
    weights: Array | None = None
    weighting: Weighting = "ignore"

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    def listed(self) -> tuple[Array, Array]:
        """The edges in the input's order, and the index of each in `edges`."""
        order = np.argsort(self.position, kind="stable")
        return self.edges[order], order


def build_graph(
    rows: EdgeRows,
    weights: Weights = "auto",
    min_weight: float | None = None,
    absolute_weights: bool = False,
    directed: bool | None = None,
    bipartite: bool | None = False,
) -> Graph:
    """The graph of the rows, with the features that their source has."""
    rows, prefixes = kinds_by_column(rows, bipartite)
    edges, events, origin = simplify(rows, weights, min_weight, absolute_weights, directed)
    graph = Graph(
        *edges,
        weighting_of(rows, weights),
        prefixes=prefixes,
        events=events,
        inputs=(rows.summary,),
        min_weight=min_weight,
        absolute_weights=absolute_weights,
        origin=origin,
    )
    graph = graph.as_directed() if directed else graph
    if rows.kinds is not None:
        graph = graph.with_kinds(find(rows.kinds[0], graph.ids), rows.kinds[1])
    rows.summary.notes += lookalike_notice(graph.ids, "node")
    if (hub := graph.ids[graph.degrees.argmax()]) in ("NA", "nan") and graph.degrees.max() > 2:
        rows.summary.notes.append(f"the largest hub is {hub}. If that is no id, remove its rows")
    if rows.features is None:
        return graph
    ids, matrix = rows.features
    summary = InputSummary("features", "the features", "a matrix in memory", matrix.shape[0])
    ids = row_ids(summary.read, graph.ids, summary) if ids is None else ids
    matrix, encoding = fit_encoding(matrix, summary)
    new = ids[find(ids, graph.ids) == UNKNOWN]
    if len(ids) and len(new) == len(ids):
        advice = f"Give the ids of the rows with {option('nodes')}"
        raise no_overlap(summary.source, ids, graph.ids, advice)
    graph = with_nodes(graph, new, summary)
    features = arrange_features(
        matrix, find(ids, graph.ids), graph.ids, summary, lambda row: f"node {ids[row]}"
    )
    return replace(
        graph, features=features, feature_encoding=encoding, inputs=(rows.summary, summary)
    )


def with_nodes(graph: Graph, new: Array, summary: InputSummary | None = None) -> Graph:
    """The graph with more nodes, which have no edges and no features."""
    if not len(new):
        return graph
    if summary is not None:
        which = "that the first network lacks" if summary.role == "network" else "without edges"
        summary.notes.append(f"added {counted(len(new), 'node')} {which}, such as {new[0]}")
    ids, codes = number_ids(np.concatenate([graph.ids, new]))
    return graph.renumbered(codes[: graph.n_nodes], ids)


def _announced(
    rows: EdgeRows, weights: Weights, absolute_weights: bool, bipartite: bool | None = None
) -> Graph:
    rows = rows.without_placeholders()
    graph = build_graph(rows, weights, None, absolute_weights, bipartite=bipartite)
    for summary in graph.inputs:
        summary.announce()
    return graph

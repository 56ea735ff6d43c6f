"""From rows of edges to the arrays of a simple, undirected graph."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import pandas as pd

from hyperbranch.data.ends import Ends
from hyperbranch.data.ids import number_ids, objects, pair_keys
from hyperbranch.data.sense import check_unweighted
from hyperbranch.data.stored import Array, Stored
from hyperbranch.data.summary import InputSummary, counted, listed
from hyperbranch.errors import InputError, option

Weighting: TypeAlias = Literal["ignore", "length", "strength"]
Weights: TypeAlias = Literal["auto", "ignore", "length", "strength"] | None
"""What a user may ask for. The option `weights` explains each."""

_PLACEHOLDERS = frozenset(
    {"#N/A", "#REF!", "#VALUE!", "#NAME?", "<NA>", "N/A", "NULL", "NaN", "-", "--", "---", "?"}
)
"""Ids that a failed look-up leaves behind, which would become hubs. NA and nan are real genes."""


@dataclass(eq=False)
class EdgeRows:
    """A network as its source lists it."""

    name: str
    ends: Ends
    summary: InputSummary
    place: Callable[[int], str]
    """Where a row stands, such as "line 7"."""
    weights: Callable[[], Array] | None = None
    """Parses the weights on demand, so that a bad weight is no error while weights are ignored."""
    lone: Array = field(default_factory=lambda: objects([]))
    """Further nodes that the source lists, with or without edges."""
    directed: bool = False
    """Whether the source says that its edges have a direction."""
    features: tuple[Array | None, Any] | None = None
    """Where the source has features: the ids of their rows, if it gives those, and the matrix."""
    names: Array | None = None
    """Another name for each of `lone`, or "", where the source has names."""
    weight_advice: str = "Give each edge a weight"
    """The advice to give if the user asks for weights and the source has none."""
    measure: str = ""
    """What the weights are named as: "strength", "length", "p-value", or "" for none of these."""
    has_unused: bool = False
    """Whether the source has a column that nothing reads, which may hold weights."""
    headings: tuple[str, str] = ("source", "target")
    two_kinds: bool = False
    """Whether the source says that its two columns hold two kinds of node."""
    kinds: tuple[Array, Array] | None = None
    """Where the kinds of nodes are known: their ids, and the name of each one's kind."""
    relations: Array | None = None
    """Each row's relation, in a table of triples."""
    times: Array | None = None
    """Each row's time in days since 1970, or NaN."""
    unit_weights: bool = False
    """Whether every weight is 1, as in an unweighted adjacency matrix."""
    symmetric: bool = False
    """Whether each row stands for both directions, as in a symmetric matrix."""
    networkx: Any = None
    """The NetworkX graph that the rows come from."""

    def show(self, row: int) -> str:
        source, target = self.ends.ids[self.ends.codes[:, row]]
        return f"{self.place(row)}: {source} {target}"

    def keep(self, kept: Array) -> "EdgeRows":
        """The rows that a boolean mask keeps."""
        rows, weights, place = np.flatnonzero(kept), self.weights, self.place
        return replace(
            self,
            ends=self.ends.keep(rows),
            place=lambda row: place(rows[row]),
            weights=None if weights is None else lambda: weights()[rows],
            relations=None if self.relations is None else self.relations[rows],
            times=None if self.times is None else self.times[rows],
        )

    def without(self, failing: Array, reason: str, *, routine: bool = False) -> "EdgeRows":
        """The other rows. The summary counts the failing ones."""
        kept = self.summary.drop_rows(True, failing, reason, self.show, routine=routine)
        if len(kept) and not kept.any():
            raise self.summary.nothing_left()
        return self.keep(kept)

    def without_placeholders(self) -> "EdgeRows":
        """The rows whose ends are nodes. An id that the source declares as a node is one."""
        if not (found := _PLACEHOLDERS.intersection(self.ends.used).difference(self.lone)):
            return self
        failing = pd.Series(self.ends.ids).isin(found).to_numpy()[self.ends.codes].any(axis=0)
        return self.without(failing, f"a placeholder for a missing id ({listed(sorted(found))})")


class SimpleEdges(NamedTuple):
    """The fields that a `Graph` is built from. They are explained there."""

    ids: Array
    edges: Array
    position: Array
    flipped: Array
    weights: Array | None


@dataclass(frozen=True, eq=False)
class Events(Stored, stored_as="Events"):
    """The dated rows of a network, from the earliest. An edge may have several, or none."""

    edge: Array
    """(events,) int32, an index into `Graph.edges`."""
    time: Array
    """(events,) float64, in days since 1970."""
    flipped: Array
    """(events,) whether the row ran from the edge's larger node to its smaller."""

    def keep(self, kept: Array) -> "Events":
        """The events that a boolean mask keeps, or that indices list."""
        return Events(self.edge[kept], self.time[kept], self.flipped[kept])


@dataclass(frozen=True, eq=False)
class Origin:
    """What a source holds beyond a simple, undirected graph. A model file does not keep it."""

    symmetric: bool = False
    """Whether each edge runs in both directions."""
    directed_edges: SimpleEdges | None = None
    """The edges with u→v apart from v→u, where the source has any such pair."""
    networkx: Any = None
    """The user's own graph, whose attributes `to_networkx` hands back."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the user's attributes out of a pickle, which may not be able to hold them."""
        return Origin, (self.symmetric, self.directed_edges)


def weighting_of(rows: EdgeRows, asked: Weights) -> Weighting:
    """What the rows' weights are taken for. A length is never taken for a strength unasked."""
    if asked not in ("auto", None, *get_args(Weighting)):
        raise InputError(
            f"{option('weights')} is auto, ignore, length or strength, and not {asked!r}"
        )
    if asked == "auto" or (asked is None and rows.weights is None):
        return "ignore"
    if asked == "strength" and rows.measure == "length":
        raise InputError(
            f"the weights of {rows.name} are named as lengths, of which a larger one is a weaker "
            f"tie. Set {option('weights', 'length')} or, if they are strengths, name them weight"
        )
    return asked or ("length" if rows.measure == "length" else "strength")


def simplify(
    rows: EdgeRows, asked: Weights, min_weight: float | None, absolute: bool, directed: bool | None
) -> tuple[SimpleEdges, Events | None, Origin]:
    """Number the nodes, and drop self-loops, duplicates and the rows whose weights are too low.

    `directed` is None where the user has no such option.
    """
    summary, weighting = rows.summary, weighting_of(rows, asked)
    if not len(rows.ends):
        raise InputError(f"{rows.name} is empty: it has no edges")
    is_used = rows.ends.occurs.any(axis=0)
    ids, places = number_ids(np.concatenate([rows.ends.ids[is_used], rows.lone]))
    ends = places[np.cumsum(is_used) - 1].take(rows.ends.codes).T
    kept = summary.drop_rows(True, ends[:, 0] == ends[:, 1], "a self-loop", rows.show)
    values = None
    if weighting != "ignore" or min_weight is not None:
        values, kept = _weigh(rows, kept, asked, min_weight, absolute)
    elif asked != "ignore" and kept.any():
        kept = _leave_unweighted(rows, ends, kept, absolute)
    if not kept.any():
        reasons = " or ".join(summary.dropped)
        raise InputError(f"{rows.name} is left empty, with no edges: every row is {reasons}")

    live = np.flatnonzero(kept)
    keys = pair_keys(ends, len(ids))[live]
    values = None if weighting == "ignore" else values
    edges, differing = _merge(ids, ends, live, keys, values, weighting)
    one_way = edges
    if len(edges.edges) < len(live):
        keys = 2 * keys + (ends[live, 0] > ends[live, 1])
        one_way, differing_one_way = _merge(ids, ends, live, keys, values, weighting)
        differing = differing_one_way if directed else differing
    events = None
    if rows.times is not None and len(dated := np.flatnonzero(kept & np.isfinite(rows.times))):
        events, kept[dated] = _events(edges, ends[dated], rows.times[dated]), False
        summary.details.append(f"dated rows, each of which counts as an event: {len(dated):,}")
    kept[(one_way if directed else edges).position] = False
    reason = "a duplicate of an edge" + ("" if directed else ", in either direction")
    summary.drop_rows(kept, kept, reason, rows.show)
    if differing:
        choice = "shortest" if weighting == "length" else "strongest"
        summary.notes.append(
            f"of the differing weights of {counted(differing, 'edge')}, the {choice} counts"
        )
    reciprocal = len(one_way.edges) - len(edges.edges)
    if not directed:
        _note_directions(rows, reciprocal, len(edges.edges), can_follow=directed is not None)
    return edges, events, Origin(rows.symmetric, one_way if reciprocal else None, rows.networkx)


def _events(edges: SimpleEdges, ends: Array, times: Array) -> Events:
    size, flipped = len(edges.ids), ends[:, 0] > ends[:, 1]
    edge = np.searchsorted(pair_keys(edges.edges, size), pair_keys(ends, size)).astype(np.int32)
    return Events(edge, times, flipped).keep(np.lexsort((flipped, edge, times)))


def _note_directions(rows: EdgeRows, reciprocal: int, pairs: int, *, can_follow: bool) -> None:
    """An undirected network lists each pair once, or each in both directions, but not a mixture."""
    advice = f". If u→v is not v→u, add {option('directed', True)}" * can_follow
    are_peers = rows.symmetric or rows.headings[0].endswith(("1", "A", "_a"))  # gene1, gene2
    if rows.directed:
        rows.summary.notes.append(f"the edges are directed, and are made undirected{advice}")
    elif can_follow and not are_peers and 0 < reciprocal < 0.9 * pairs:
        rows.summary.notes.append(
            f"this looks directed, as {reciprocal:,} of its {counted(pairs, 'pair')} run both "
            f"ways and the rest one way, and it is read as undirected{advice}"
        )


def _leave_unweighted(rows: EdgeRows, ends: Array, kept: Array, absolute: bool) -> Array:
    """The rows that are edges, where nothing was asked of the weights."""
    values = None
    if rows.weights is not None:
        with suppress(InputError):  # a bad weight is no error while weights are ignored
            values = np.abs(rows.weights()) if absolute else rows.weights()
    if values is not None and rows.measure == "strength":
        kept = _without_zeros(rows, kept, values)
    if kept.any() and rows.measure != "p-value" and (values is not None or rows.has_unused):
        weights = None if values is None else values[kept]
        check_unweighted(rows.name, ends[kept], weights, rows.measure, rows.weight_advice)
    if rows.weights is not None and not rows.unit_weights:
        uses = ["strength"] * (rows.measure != "length") + ["length"] * (rows.measure != "p-value")
        choices = " or ".join(option("weights", use) for use in uses)
        rows.summary.notes.append(f"the weights are ignored. To use them, set {choices}")
    return kept


def _without_zeros(rows: EdgeRows, kept: Array, strengths: Array) -> Array:
    reason = "a strength of 0, which is no edge"
    return rows.summary.drop_rows(kept, strengths == 0, reason, rows.show)


def _weigh(
    rows: EdgeRows, kept: Array, asked: Weights, min_weight: float | None, absolute: bool
) -> tuple[Array, Array]:
    weighting = weighting_of(rows, asked)
    if rows.weights is None:
        needs = option("min_weight") if weighting == "ignore" else option("weights", weighting)
        raise InputError(
            f"{rows.name} has no weights, and {needs} needs them. {rows.weight_advice}"
        )
    values = np.abs(rows.weights()) if absolute else rows.weights()
    if rows.measure == "p-value" and weighting != "length":
        values = -np.log10(np.maximum(values, 1e-300))
        rows.summary.notes.append("the weights are p-values, so an edge weighs −log10 p")
    elif rows.measure == "length" and asked is None:
        rows.summary.notes.append("the weights are named as lengths, so a larger one ties less")
    if min_weight is not None:
        reason = f"below the minimum weight, {min_weight:g}"
        light = np.isfinite(values) & (values < min_weight)
        kept = rows.summary.drop_rows(kept, light, reason, rows.show, routine=True)
        if rows.measure == "length":
            rows.summary.notes.append(f"{option('min_weight')} keeps the longest of these lengths")
    if weighting == "strength" or (asked == "auto" and rows.measure == "strength"):
        kept = _without_zeros(rows, kept, values)
    bad = kept & (~np.isfinite(values) | ((values <= 0) & (weighting != "ignore")))
    if bad.any():
        row = int(bad.argmax())
        need = "a weight must be" if weighting == "ignore" else f"a {weighting} must be above 0 and"
        advice = "Fix or remove the row"
        if np.isnan(values[row]):
            raise InputError(f"{rows.name}, {rows.show(row)} has no number for a weight. {advice}")
        if -np.inf < values[row] < 0:
            flag = option("absolute_weights", True)
            advice += f". For correlations, {flag} takes their absolute values"
            if rows.summary.role == "edges":  # no limit applies to a further network
                advice += f", and {option('min_weight', 0)} drops the negative ones"
        raise InputError(
            f"{rows.name}, {rows.show(row)} has the weight {values[row]:g}, and {need} finite. "
            + advice
        )
    return values, kept


def _merge(
    ids: Array, ends: Array, rows: Array, keys: Array, values: Array | None, weighting: str
) -> tuple[SimpleEdges, int]:
    """Merge the rows that share a key into one edge, and count the edges whose weights differed."""
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    first, weights, differing = np.minimum.reduceat(rows[order], starts), None, 0
    if values is not None:
        grouped = values[rows[order]]
        least, most = np.minimum.reduceat(grouped, starts), np.maximum.reduceat(grouped, starts)
        weights, differing = least if weighting == "length" else most, int(np.sum(least != most))
    sources, targets = ends[:, 0][first], ends[:, 1][first]
    edges = np.column_stack([np.minimum(sources, targets), np.maximum(sources, targets)])
    return SimpleEdges(ids, edges, first.astype(np.int32), sources > targets, weights), differing

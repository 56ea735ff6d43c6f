"""From rows of edges to a simple, undirected graph."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np

from hyperbranch.data.account import Account, counted
from hyperbranch.data.graph import Graph, Weighting
from hyperbranch.data.ids import number_ids, objects
from hyperbranch.data.sources import place_rows
from hyperbranch.data.splits import pair_keys
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError


@dataclass(eq=False)
class EdgeRows:
    """A network as its source lists it."""

    name: str
    sources: Array
    targets: Array
    account: Account
    place: Callable[[int], str]
    """Where a row stands, such as "line 7"."""
    weights: Callable[[], Array] | None = None
    """Reads the weights, which may be anything for as long as nobody asks for them."""
    lone: Array = field(default_factory=lambda: objects([]))
    """More nodes, which need no edge."""

    def show(self, row: int) -> str:
        return f"{self.place(row)}: {self.sources[row]} {self.targets[row]}"


def build_graph(
    rows: EdgeRows, weighting: Any = "ignore", min_weight: float | None = None
) -> Graph:
    if weighting not in get_args(Weighting):
        raise InputError(f"weights is ignore, length or strength, and not {weighting!r}")
    count, account = len(rows.sources), rows.account
    if not count:
        raise InputError(f"{rows.name} is empty: it has no edges")
    ids, codes = number_ids(np.concatenate([rows.sources, rows.targets, rows.lone]))
    ends = codes[: 2 * count].reshape(2, count).T
    kept = account.sift(np.ones(count, bool), ends[:, 0] == ends[:, 1], "a self-loop", rows.show)
    values = None
    if weighting != "ignore" or min_weight is not None:
        values, kept = _weigh(rows, kept, weighting, min_weight)
    elif rows.weights is not None:
        account.notes.append("the weights are ignored. To use them, set --weights")
    if not kept.any():
        reasons = " or ".join(account.dropped)
        raise InputError(f"{rows.name} is left empty, with no edges: every row is {reasons}")

    live = np.flatnonzero(kept)
    keys = pair_keys(ends[live], len(ids))
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    first = live[order[starts]]
    kept[first] = False
    account.sift(kept, kept, "a duplicate of an edge, in either direction", rows.show)
    weights = None
    if values is not None and weighting != "ignore":
        weights = _merge(values[live[order]], starts, weighting, account)
    edges, flipped = np.sort(ends[first], axis=1), ends[first, 0] > ends[first, 1]
    position = first.astype(np.int32)
    return Graph(
        ids,
        edges,
        position,
        flipped,
        weights,
        weighting,
        accounts=(account,),
        min_weight=min_weight,
    )


def with_nodes(graph: Graph, new: Array) -> Graph:
    """The graph with more nodes, which have no edges and no features."""
    if not len(new):
        return graph
    ids, codes = number_ids(np.concatenate([graph.ids, new]))
    moved = codes[: graph.n_nodes]
    ends = moved[graph.edges]
    order = np.argsort(pair_keys(ends, len(ids)))
    names, owners = graph.names, graph.alias_nodes
    if names is not None:
        names = np.full(len(ids), "", object)
        names[moved] = graph.names
    return replace(
        graph,
        ids=ids,
        edges=np.sort(ends, axis=1)[order],
        position=graph.position[order],
        flipped=(graph.flipped ^ (ends[:, 0] > ends[:, 1]))[order],
        weights=None if graph.weights is None else graph.weights[order],
        features=None if graph.features is None else place_rows(graph.features, moved, len(ids)),
        sources=tuple(source.renumbered(moved, len(ids)) for source in graph.sources),
        names=names,
        alias_nodes=None if owners is None else np.where(owners < 0, owners, moved[owners.clip(0)]),
    )


def _weigh(
    rows: EdgeRows, kept: Array, weighting: str, min_weight: float | None
) -> tuple[Array, Array]:
    if rows.weights is None:
        option = "--min-weight" if weighting == "ignore" else f"--weights {weighting}"
        raise InputError(
            f"{rows.name} has no weights, and {option} needs them. "
            "Name their column with --columns A,B,W"
        )
    values = rows.weights()
    bad = kept & ~np.isfinite(values)
    if min_weight is not None:
        reason = f"below the least weight, {min_weight:g}"
        kept = rows.account.sift(kept, values < min_weight, reason, rows.show)
    if weighting != "ignore":
        bad |= kept & (values <= 0)
    if bad.any():
        row = int(bad.argmax())
        need = "a weight must be" if weighting == "ignore" else f"a {weighting} must be above 0 and"
        raise InputError(
            f"{rows.name}, {rows.show(row)} has the weight {values[row]:g}, and {need} finite. "
            "Mend or remove the row"
        )
    return values, kept


def _merge(grouped: Array, starts: Array, weighting: str, account: Account) -> Array:
    """One weight an edge, whatever the order of its rows."""
    least, most = np.minimum.reduceat(grouped, starts), np.maximum.reduceat(grouped, starts)
    if differing := np.count_nonzero(least != most):
        choice = "shortest" if weighting == "length" else "strongest"
        account.notes.append(
            f"of the differing weights of {counted(differing, 'edge')}, the {choice} counts"
        )
    return least if weighting == "length" else most

"""From rows of edges to the arrays of a simple, undirected graph."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from hyperbranch.data.ids import number_ids, objects, pair_keys
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, counted
from hyperbranch.errors import InputError

Weighting: TypeAlias = Literal["ignore", "length", "strength"]


@dataclass(eq=False)
class EdgeRows:
    """A network as its source lists it."""

    name: str
    sources: Array
    targets: Array
    summary: InputSummary
    place: Callable[[int], str]
    """Where a row stands, such as "line 7"."""
    weights: Callable[[], Array] | None = None
    """Reads the weights, which may be anything for as long as nobody asks for them."""
    lone: Array = field(default_factory=lambda: objects([]))
    """More nodes, which need no edge."""
    directed: bool = False
    """Whether the source says that its edges have a direction."""
    features: tuple[Array | None, Any] | None = None
    """Where the source has features: the ids of their rows, if it gives those, and the matrix."""
    names: Array | None = None
    """Another name for each of `lone`, or "", where the source has names."""
    weight_advice: str = "Give each edge a weight"
    """What to do if weights are asked for, and the source has none."""
    zero_weights: str = ""
    """How many rows have the weight 0, which may mean that there is no edge, and an example."""

    def show(self, row: int) -> str:
        return f"{self.place(row)}: {self.sources[row]} {self.targets[row]}"


class SimpleEdges(NamedTuple):
    """The first fields of a `Graph`, which describes them."""

    ids: Array
    edges: Array
    position: Array
    flipped: Array
    weights: Array | None


def simplify(rows: EdgeRows, weighting: Weighting, min_weight: float | None) -> SimpleEdges:
    """Number the nodes, and drop self-loops, duplicates and edges below `min_weight`."""
    if weighting not in get_args(Weighting):
        raise InputError(f"weights is ignore, length or strength, and not {weighting!r}")
    count, summary = len(rows.sources), rows.summary
    if not count:
        raise InputError(f"{rows.name} is empty: it has no edges")
    ids, codes = number_ids(np.concatenate([rows.sources, rows.targets, rows.lone]))
    ends = codes[: 2 * count].reshape(2, count).T
    kept = summary.drop_rows(
        np.ones(count, bool), ends[:, 0] == ends[:, 1], "a self-loop", rows.show
    )
    if rows.directed:
        summary.notes.append("the edges are directed, and are made undirected")
    values = None
    if weighting != "ignore" or min_weight is not None:
        values, kept = _weigh(rows, kept, weighting, min_weight)
    elif rows.weights is not None:
        summary.notes.append(
            "the weights are ignored. To use them, set --weights strength or --weights length"
        )
        if rows.zero_weights:
            summary.notes.append(
                f"an edge counts even if its weight is 0, as in {rows.zero_weights}. To drop "
                "those, set --min-weight to a number above 0"
            )
    if not kept.any():
        reasons = " or ".join(summary.dropped)
        raise InputError(f"{rows.name} is left empty, with no edges: every row is {reasons}")

    live = np.flatnonzero(kept)
    keys = pair_keys(ends[live], len(ids))
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    first = live[order[starts]]
    kept[first] = False
    summary.drop_rows(kept, kept, "a duplicate of an edge, in either direction", rows.show)
    weights = None
    if values is not None and weighting != "ignore":
        weights = _merge(values[live[order]], starts, weighting, summary)
    edges, flipped = np.sort(ends[first], axis=1), ends[first, 0] > ends[first, 1]
    return SimpleEdges(ids, edges, first.astype(np.int32), flipped, weights)


def _weigh(
    rows: EdgeRows, kept: Array, weighting: str, min_weight: float | None
) -> tuple[Array, Array]:
    if rows.weights is None:
        option = "--min-weight" if weighting == "ignore" else f"--weights {weighting}"
        raise InputError(
            f"{rows.name} has no weights, and {option} needs them. {rows.weight_advice}"
        )
    values = rows.weights()
    bad = kept & ~np.isfinite(values)
    if min_weight is not None:
        reason = f"below the minimum weight, {min_weight:g}"
        kept = rows.summary.drop_rows(kept, values < min_weight, reason, rows.show, routine=True)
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


def _merge(grouped: Array, starts: Array, weighting: str, summary: InputSummary) -> Array:
    """One weight an edge, whatever the order of its rows."""
    least, most = np.minimum.reduceat(grouped, starts), np.maximum.reduceat(grouped, starts)
    if differing := np.count_nonzero(least != most):
        choice = "shortest" if weighting == "length" else "strongest"
        summary.notes.append(
            f"of the differing weights of {counted(differing, 'edge')}, the {choice} counts"
        )
    return least if weighting == "length" else most

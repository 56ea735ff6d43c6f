"""The kinds of a network's nodes, such as drugs and targets. They are given, never predicted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hyperbranch.data.building import EdgeRows
from hyperbranch.data.ends import Ends
from hyperbranch.data.ids import map_distinct, objects
from hyperbranch.data.stored import Array
from hyperbranch.errors import option

UNKNOWN_KIND = "unknown"
"""The kind of the nodes that were given none, in a network that has kinds."""


def kinds_by_column(rows: EdgeRows, bipartite: bool | None) -> tuple[EdgeRows, tuple[str, ...]]:
    """The rows with a kind for each column, if they hold two, and the prefixes that their ids got.

    With `bipartite` None they do if the source says so, or if no id is in both columns.
    """
    if bipartite is False:
        return replace(rows, kinds=None), ()
    if rows.kinds is not None or (bipartite is None and rows.symmetric):
        return rows, ()
    collide = rows.ends.occurs.all(axis=0).any()
    if collide and not (bipartite or rows.two_kinds):
        return rows, ()
    first, second = rows.headings
    prefixes = (f"{first}:", f"{second}:") if collide else ()
    if collide:
        rows = replace(with_prefixes(rows, prefixes), lone=objects([]), names=None)
        example = rows.ends.ids[rows.ends.codes[0, 0]]
        rows.summary.notes.append(
            f"the two kinds share ids, so each id gets its column's name, as in {example}"
        )
    ids = [rows.ends.ids[pd.unique(column)] for column in rows.ends.codes]
    if bipartite is None:
        rows.summary.notes.append(
            f"the columns are read as two kinds of node, {first} ({len(ids[0]):,}) and {second} "
            f"({len(ids[1]):,}). If they are one kind, add {option('bipartite', False)}"
        )
    names = objects(rows.headings).repeat([len(each) for each in ids])
    return replace(rows, kinds=(np.concatenate(ids), names)), prefixes


def with_prefixes(
    rows: EdgeRows, prefixes: Sequence[str], headings: Sequence[str] = ()
) -> EdgeRows:
    """The same rows with `prefixed_ends`."""
    if not prefixes:
        return rows
    sources, targets = rows.ends.columns
    return replace(rows, ends=Ends.of(*prefixed_ends(prefixes, sources, targets, headings)))


def prefixed_ends(
    prefixes: Sequence[str], sources: Array, targets: Array, headings: Sequence[str] = ()
) -> tuple[Array, Array]:
    """The ends of pairs as ids of a graph with these `Graph.prefixes`, which they may have already.

    The first column is of the first kind, unless the table's `headings` say otherwise.
    """
    if not prefixes:
        return sources, targets
    first, second = prefixes[::-1] if [f"{h}:" for h in headings[::-1]] == [*prefixes] else prefixes

    def prefixed(prefix: str, ids: Array) -> Array:
        return map_distinct(
            lambda id_: id_ if str(id_).startswith((first, second)) else f"{prefix}{id_}", ids
        )

    return prefixed(first, sources), prefixed(second, targets)


def number_kinds(known: Array, nodes: Array, names: Array) -> tuple[Array, tuple[str, ...]]:
    """A graph's `kinds` and `kind_names`, once these nodes have these kinds. "" is no kind.

    `known` has each node's kind so far. A kind whose listed nodes all get one name is renamed, so
    that a few rows of `node kind` can name the two columns of a bipartite network.
    """
    nodes, names = nodes[names != ""], map_distinct(str, names[names != ""])
    given = known.copy()
    for kind in set(known[nodes]) - {UNKNOWN_KIND}:
        if len(new := set(names[known[nodes] == kind])) == 1:
            given[known == kind] = new.pop()
    given[nodes] = names
    codes, distinct = pd.factorize(np.concatenate([given[nodes], given]))
    return codes[len(nodes) :].astype(np.int32), tuple(distinct)

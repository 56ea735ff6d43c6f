"""Reading lists of nodes: one name a line, a table of `list node`, or a GMT file."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from hyperbranch.data.graph import Graph
from hyperbranch.data.ids import (
    AMBIGUOUS,
    UNKNOWN,
    date_notice,
    first_rows,
    lookalike_notice,
    objects,
)
from hyperbranch.data.matching import SEVERAL
from hyperbranch.data.queries import case_notice, explain_nodes, find_query_nodes
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, listed
from hyperbranch.errors import InputError
from hyperbranch.io.readers import schemas
from hyperbranch.io.readers.cells import guess_separator
from hyperbranch.io.readers.gmt import read_gmt
from hyperbranch.io.readers.layout import find_layout
from hyperbranch.io.readers.table import is_path, read_table
from hyperbranch.io.readers.text import Text

_MAX_LISTED, _MAX_EXPLAINED = 1000, 20
_UNNAMED = "list"


@dataclass(frozen=True, eq=False)
class NodeList:
    name: Hashable
    nodes: Array
    """The distinct members that were found, in the input's order."""
    given: Array
    """What the input calls each of them."""


@dataclass(frozen=True, eq=False)
class _Rows:
    lists: Array
    names: Array
    summary: InputSummary
    show: Callable[[int], str]


def read_lists(source: Any, graph: Graph, among: str = "the network") -> list[NodeList]:
    """The lists in the input's order. Names that are not `among` the nodes are listed and skipped.

    In Python, `source` may also be the names of one list, or a mapping of lists by their names.
    """
    rows = _from_text(Text(source), graph) if is_path(source) else _from_memory(source)
    summary = rows.summary
    summary.role = "lists"
    if not len(rows.names):
        raise InputError(f"{summary.source} is empty: it has no lists")
    nodes = find_query_nodes(graph, rows.names)
    if (nodes == UNKNOWN).all():
        raise InputError(
            ". ".join([
                f"none of the names in {summary.source}, such as {rows.names[0]!r}, is in {among}, "
                f"whose ids are like {graph.ids[0]!r}. Give a table of both names with --aliases",
                *date_notice(rows.names),
            ])
        )  # fmt: skip
    numbers, titles = pd.factorize(rows.lists)
    summary.notes += _name_notices(graph, rows.names, nodes, among)
    summary.notes += lookalike_notice(titles, "list name")
    first = first_rows(numbers * np.int64(graph.n_nodes) + np.where(nodes < 0, -(2**62), nodes))
    repeated = first != np.arange(len(nodes))
    kept = np.flatnonzero(summary.drop_rows(nodes >= 0, repeated, "a repeated member", rows.show))
    kept = kept[np.argsort(numbers[kept], kind="stable")]
    sizes = np.bincount(numbers[kept], minlength=len(titles))
    if not sizes.all():
        empty = listed(titles[sizes == 0], _MAX_LISTED)
        summary.notes.append(f"skipped the lists that have no member in {among}: {empty}")
    summary.announce()
    if not len(kept):
        raise InputError(f"every known name in {summary.source} fits several nodes. Give their ids")
    return [
        NodeList(title, nodes[own], rows.names[own])
        for title, own in zip(titles, np.split(kept, sizes.cumsum()), strict=False)
        if len(own)
    ]


def _name_notices(graph: Graph, names: Array, nodes: Array, among: str) -> list[str]:
    """Sentences on the names that are skipped, and on those that match in another letter case."""
    notices = case_notice(graph, names, nodes)
    if len(unknown := pd.unique(names[nodes == UNKNOWN])):
        notices.append(f"skipped as not in {among}: {listed(unknown, _MAX_LISTED)}")
    if len(ambiguous := pd.unique(names[nodes == AMBIGUOUS])):
        notices.append(f"skipped as {SEVERAL}: {listed(ambiguous, _MAX_LISTED)}")
        few = ambiguous[:_MAX_EXPLAINED]
        notices += explain_nodes(graph, few, np.full(len(few), AMBIGUOUS))
    return notices + date_notice(unknown)


def _from_text(text: Text, graph: Graph) -> _Rows:
    if text.suffix == ".gmt" or _looks_like_gmt(text):
        sets = read_gmt(text)
        return _Rows(sets.labels, sets.nodes, sets.summary, sets.show)
    if _has_list_column(text, graph):
        return _read_table(text)
    return _read_names(text, PurePath(text.name.removesuffix(".gz")).stem.strip("-") or _UNNAMED)


def _from_memory(source: Any) -> _Rows:
    if isinstance(source, pd.DataFrame):
        named = schemas.LISTS.recognise([str(column) for column in source.columns])
        is_table = source.shape[1] > 1 and set(named) != {"node"}
        return _read_table(source) if is_table else _read_names(source, _UNNAMED)
    if isinstance(source, Mapping):
        for title, names in source.items():
            if isinstance(names, str) or not isinstance(names, Iterable):
                raise InputError(f"the list {title!r} is {names!r}, and not a collection of names")
        members = {title: _ordered(names) for title, names in source.items()}
        rows = _read_table([(title, name) for title in members for name in members[title]])
        if empty := [title for title in members if not members[title]]:
            rows.summary.notes.append(f"skipped the empty lists: {listed(empty, _MAX_LISTED)}")
        return rows
    return _read_names(_ordered(source) if isinstance(source, set) else source, _UNNAMED)


def _ordered(names: Iterable[Hashable]) -> list[Hashable]:
    """A set's own order differs from one run of Python to the next."""
    return sorted(names, key=str) if isinstance(names, set | frozenset) else list(names)


def _read_table(source: Any) -> _Rows:
    table = read_table(source, schemas.LISTS)
    return _Rows(table["list"], table["node"], table.summary, table.show)


def _read_names(source: Any, title: str) -> _Rows:
    table = read_table(source, replace(schemas.NODES, role="lists"))
    return _Rows(objects([title] * len(table)), table["node"], table.summary, table.show)


def _looks_like_gmt(text: Text) -> bool:
    """Through a pipe, a GMT file has no suffix. Its descriptions are empty, or links."""
    lines = [line.split("\t") for line in text.head if line.strip()]
    return bool(lines) and all(
        len(cells) > 2 and (cells[1].lower() in ("", "na") or "://" in cells[1]) and cells[2]
        for cells in lines
    )


def _has_list_column(text: Text, graph: Graph) -> bool:
    """Whether the file is `list node`, and not one list with a score or a remark for each name."""
    header = find_layout(text, schemas.NODES).header or []
    if "node" in (named := schemas.LISTS.recognise(header)):
        return "list" in named
    separator = guess_separator(text.head, spaces=True)
    rows = [[*line.split(separator.strip(" ") or None), "", ""][:2] for line in text.head]
    found = [
        set(find_query_nodes(graph, objects([row[column].strip(' "') for row in rows])))
        for column in (0, 1)
    ]
    first, second = (len(nodes - {UNKNOWN, AMBIGUOUS}) for nodes in found)
    return second > first

"""Reading the edges of a network, in whichever format, with its kinds and its relations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hyperbranch.data.adapters import library_rows
from hyperbranch.data.building import EdgeRows
from hyperbranch.data.graph import Graph, build_graph, with_nodes
from hyperbranch.data.ids import AMBIGUOUS, UNKNOWN, collapse, find, map_distinct, objects
from hyperbranch.data.kinds import UNKNOWN_KIND, with_prefixes
from hyperbranch.data.matching import admit_nodes, with_names
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, counted, listed
from hyperbranch.errors import InputError, option
from hyperbranch.io.readers import schemas
from hyperbranch.io.readers.edge_list import read_edge_list
from hyperbranch.io.readers.graphml import read_graphml
from hyperbranch.io.readers.lookalikes import identify
from hyperbranch.io.readers.matrix_market import read_matrix_market
from hyperbranch.io.readers.organisms import note_no_organism
from hyperbranch.io.readers.sif import read_sif
from hyperbranch.io.readers.table import is_path, read_table
from hyperbranch.io.readers.text import Text
from hyperbranch.options import ReadGraphOptions

_FORMATS = {".sif": "SIF", ".mtx": "Matrix Market", ".graphml": "GraphML"}
_MOST_RELATIONS, _OTHER_RELATIONS = 10, "other relations"
"""So many relations become further networks of their own. The rarer ones share one."""


def read_first_network(
    source: Any, options: ReadGraphOptions, keep_relations: bool
) -> tuple[Graph, dict[str, EdgeRows]]:
    """The network and, if they are to be kept, the rows of the relations that were not chosen."""
    rows = _read_rows(source, options["columns"], options["taxon"], options["node_names"], True)
    if options["columns"] and (rows.measure, options["weights"]) == ("length", "strength"):
        rows.measure = "strength"  # the user chose both the column and its meaning
    others: dict[str, EdgeRows] = {}
    if (relation := options["relation"]) is None:
        _note_relations(rows, can_choose=True)
    else:
        chosen = _rows_of(rows, str(relation))
        others = _by_relation(rows.keep(~chosen)) if keep_relations else {}
        rows = rows.without(~chosen, f"a relation other than {relation}", routine=True)
    graph = build_graph(
        rows,
        options["weights"],
        options["min_weight"],
        options["absolute_weights"],
        options["directed"],
        options["bipartite"],
    )
    if rows.names is not None and not graph.prefixes:
        graph = with_names(graph, rows.lone, rows.names)
    if others:
        others = {name: with_prefixes(each, graph.prefixes) for name, each in others.items()}
        ids = pd.unique(np.concatenate([each.ends.used for each in others.values()]))
        graph = with_nodes(graph, ids[find(ids, graph.ids) == UNKNOWN], rows.summary)
    return graph, others


def read_further_network(source: Any, taxon: str | int | None) -> EdgeRows:
    rows = _read_rows(source, taxon=taxon)
    _note_relations(rows, can_choose=False)
    return rows


def read_more_edges(source: Any, like: Graph) -> Graph:
    """Read edges to add to the graph `like`, treating them as it treated its own."""
    rows = _read_rows(source)
    if rows.relations is not None:
        further = np.isin(_relations(rows), [each.name for each in like.sources])
        rows = rows.without(further, "a relation that the fit took for a further network")
    _note_relations(rows, can_choose=False)
    rows = with_prefixes(rows, like.prefixes, rows.headings)
    if rows.weights is None and like.weighting != "ignore":
        raise InputError(
            f"the model's edges have a {like.weighting}. Give {rows.name} a third column"
        )
    least = None if rows.weights is None else like.min_weight
    if like.weighting == "ignore" and least is None and rows.weights is not None:
        rows.summary.notes.append("the weights are ignored, as the model has none")
        if rows.measure == "strength":
            rows = rows.without(rows.weights() == 0, "a strength of 0, which is no edge")
    graph = build_graph(rows, like.weighting, least, like.absolute_weights, like.directed or None)
    rows.summary.announce()
    return graph


def add_nodes(graph: Graph, source: Any) -> tuple[Graph, InputSummary]:
    """Add the nodes of a table of `node [kind]`."""
    table = read_table(source, schemas.NODE_KINDS)
    names, kinds = table["node"], table.columns.get("kind")
    if kinds is not None and graph.prefixes:
        prefixes = [f"{kind}:" * (f"{kind}:" in graph.prefixes) for kind in kinds]
        names = objects(
            [p + str(name).removeprefix(p) for p, name in zip(prefixes, names, strict=True)]
        )
    graph, nodes = admit_nodes(graph, names, table.summary, table.show)
    if kinds is not None:
        given = (nodes >= 0) & (kinds != "")
        distinct, kind = collapse(nodes[given], pd.factorize(kinds[given])[0])
        if len(torn := distinct[kind == AMBIGUOUS]):
            raise InputError(
                f"{table.name} gives {graph.ids[torn[0]]!r} two kinds. If it stands for two nodes, "
                f"add {option('bipartite', True)}, and name the edges' columns as the kinds"
            )
        graph = graph.with_kinds(nodes[given], kinds[given])
    return graph, table.summary


def note_unknown_kinds(graph: Graph, summary: InputSummary) -> None:
    if UNKNOWN_KIND in graph.kind_names:
        ids = graph.ids[graph.kinds == graph.kind_names.index(UNKNOWN_KIND)]
        summary.notes.append(
            f"the kind of {counted(len(ids), 'node')} is unknown, such as {listed(ids[:1])}. "
            f"Give it in a table of node and kind, with {option('nodes')}"
        )


def _read_rows(
    source: Any,
    columns: str | Sequence[str] | None = None,
    taxon: str | int | None = None,
    node_names: str | None = None,
    first: bool = False,
) -> EdgeRows:
    """The edges of a file, a table or another library's graph, as listed and with direction.

    Where a format has attributes in place of columns, the third of `columns` names the weight.
    """
    chosen = schemas.parse_columns(columns, schemas.EDGES)
    weight = chosen[2] if len(chosen) == 3 else None
    text = Text(source) if is_path(source) else None
    kind = "" if text is None else _FORMATS.get(text.suffix) or identify(text)
    rows = None if text is not None else library_rows(source, weight)
    if text is not None and kind in ("GraphML", "XML"):
        rows = read_graphml(text, weight, node_names)
    elif text is not None and kind in ("SIF", "Matrix Market"):
        if chosen:
            raise InputError(
                f"{text.name} is {kind}, whose columns are fixed. Leave {option('columns')} out"
            )
        rows = read_sif(text) if kind == "SIF" else read_matrix_market(text)
    if rows is None:
        rows = read_edge_list(source if text is None else text, columns, taxon, first=first)
    else:
        note_no_organism(rows.summary, taxon)
    if node_names is not None and kind not in ("GraphML", "XML"):
        raise InputError(f"{rows.name} is no GraphML file. Leave {option('node_names')} out")
    return rows.without_placeholders()


def _relations(rows: EdgeRows) -> Array:
    if rows.relations is None:
        raise InputError(
            f"{rows.name} has no column of relations, and {option('relation')} needs one. Name "
            "the columns source, relation and target in a header"
        )
    return map_distinct(str, rows.relations)


def _counts(rows: EdgeRows) -> "pd.Series[int]":
    """The number of rows of each relation, from the commonest."""
    counts = pd.Series(_relations(rows), dtype=object).value_counts()
    return counts.sort_index().sort_values(ascending=False, kind="stable")


def _note_relations(rows: EdgeRows, *, can_choose: bool) -> None:
    if rows.relations is not None and len(counts := _counts(rows)) > 1:
        each = listed(f"{count:,} {relation or 'of none'}" for relation, count in counts.items())
        advice = f". To take one, add {option('relation', counts.index[0])}" * can_choose
        rows.summary.notes.append(f"rows by relation, all used alike: {each}{advice}")


def _rows_of(rows: EdgeRows, relation: str) -> Array:
    if not (chosen := _relations(rows) == relation).any():
        raise InputError(
            f"{rows.name} has no relation {relation!r}. It has {listed(_counts(rows).index, 30)}"
        )
    return chosen


def _by_relation(rows: EdgeRows) -> dict[str, EdgeRows]:
    rows = rows.keep(rows.ends.codes[0] != rows.ends.codes[1])
    relations, networks = _relations(rows), {}
    relations[~np.isin(relations, _counts(rows).index[:_MOST_RELATIONS])] = _OTHER_RELATIONS
    for relation in sorted(set(relations)):
        each = rows.keep(relations == relation)
        if each.weights is not None and not (each.weights() > 0).all():
            each.weights = None  # these weights belong to another relation, or are signs
        summary = InputSummary("network", rows.name, f"the relation {relation}", len(each.ends))
        networks[relation] = replace(
            each, summary=summary, lone=objects([]), times=None, directed=False
        )
    return networks

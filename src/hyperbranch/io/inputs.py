"""The tables that refer to a network that has been read: classes, held-out rows and questions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hyperbranch.data.annotations import find_labels, match_annotations
from hyperbranch.data.appending import append_nodes
from hyperbranch.data.graph import Graph
from hyperbranch.data.ids import (
    AMBIGUOUS,
    UNKNOWN,
    date_notice,
    first_rows,
    look_up,
    number_ids,
    objects,
    pair_keys,
)
from hyperbranch.data.matching import admit_nodes, find_nodes
from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import counted
from hyperbranch.data.taxonomy import Taxonomy
from hyperbranch.io.read import read_annotations, read_more_edges, read_taxonomy
from hyperbranch.io.readers import schemas
from hyperbranch.io.readers.table import Table, read_table

_SPLITS = {
    "": "train", "train": "train", "training": "train", "test": "test", "testing": "test",
    "validation": "validation", "valid": "validation", "val": "validation",
}  # fmt: skip
_LINKED = {
    "1": True, "1.0": True, "true": True, "yes": True,
    "0": False, "0.0": False, "false": False, "no": False,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Classes:
    names: Array
    classes: Array
    """(nodes,) an index into `names`, or −1."""
    train: Array
    validation: Array
    test: Array


def read_classes(source: Any, graph: Graph) -> tuple[Graph, Classes]:
    """The graph with the nodes that the table adds, and their classes."""
    table = read_table(source, schemas.CLASSES, blank=("class",))
    summary, splits = table.summary, _decode(table, "split", _SPLITS, "train, validation or test")
    graph, nodes = admit_nodes(graph, table["node"], summary, table.show)
    kept = summary.drop_rows(nodes >= 0, table["class"] == "", "no class", table.show)
    first = first_rows(np.where(kept, nodes, -1))
    differing = (table["class"] != table["class"][first]) | (splits != splits[first])
    if len(clashes := np.flatnonzero(kept & differing)):
        earlier = table.show(first[clashes[0]])
        raise table.error(
            clashes[0], f"this node has another class or split on {earlier}. Keep one"
        )
    kept = summary.drop_rows(kept, first != np.arange(len(table)), "a duplicate", table.show)
    names, codes = number_ids(table["class"][kept])
    for name in {"NA", "N/A", "NaN", "nan", "?", "NULL"}.intersection(names):
        summary.notes.append(f"{name!r} counts as a class. For no class, leave the cell empty")
    classes = np.full(graph.n_nodes, -1, np.int64)
    classes[nodes[kept]] = codes
    parts = (np.sort(nodes[kept & (splits == name)]) for name in ("train", "validation", "test"))
    summary.announce()
    return replace(graph, inputs=(*graph.inputs, summary)), Classes(names, classes, *parts)


def read_labelling(graph: Graph, taxonomy: Any, annotations: Any) -> LabelProblem:
    problem = match_annotations(graph, read_taxonomy(taxonomy), read_annotations(annotations))
    problem.graph.inputs[-1].announce()
    return problem


def read_held_out_labels(
    source: Any, problem: LabelProblem, role: str, evidence: tuple[str, ...] | None
) -> csr_array:
    """`evidence` is the training annotations' filter, which holds for rows that have a code."""
    given = read_annotations(source)
    given = replace(given, summary=replace(given.summary, role=role), wanted=evidence)
    return read_labelling(problem.graph, problem.taxonomy, given).direct


def read_new_edges(source: Any, problem: LabelProblem) -> LabelProblem:
    """The problem with the nodes that these edges bring, after its own."""
    return append_nodes(problem, read_more_edges(source, problem.graph))


def read_nodes(source: Any, graph: Graph) -> Array:
    """The distinct nodes of a table's first column, in its order."""
    table = read_table(source, schemas.NODES)
    nodes = known_nodes(table, "node", graph)
    table.summary.announce()
    return pd.unique(nodes)


def read_labels(source: Any, taxonomy: Taxonomy) -> Array:
    """The distinct labels of a table's first column, by id or else by name, in its order."""
    table = read_table(source, schemas.LABELS)
    names = table["label"]
    labels = find_labels(taxonomy, names)
    lost = labels < 0
    labels[lost] = look_up(names[lost], taxonomy.names, np.arange(taxonomy.n_labels))
    for row in np.flatnonzero(labels < 0)[:1]:
        cause = taxonomy.excluded.get(names[row], "not in the model's taxonomy")
        if labels[row] == AMBIGUOUS:
            cause = "the name of several labels. Give its id"
        raise table.error(row, f"the label {names[row]!r} is {cause}")
    table.summary.announce()
    return pd.unique(labels)


def read_pairs(source: Any, graph: Graph) -> Array:
    """(pairs, 2) as listed."""
    table = read_table(source, schemas.PAIRS)
    table.summary.announce()
    return _known_pairs(table, graph)


def read_held_out_links(source: Any, graph: Graph) -> tuple[Array, Array | None]:
    """The distinct pairs, and whether each is linked if the table says."""
    table = read_table(source, schemas.HELD_OUT_LINKS)
    pairs, summary = _known_pairs(table, graph), table.summary
    kept = summary.drop_rows(
        np.ones(len(table), bool), np.equal(*pairs.T), "a self-loop", table.show
    )
    first = first_rows(pair_keys(pairs, graph.n_nodes))
    linked = None
    if "linked" in table.columns:
        linked = _decode(table, "linked", _LINKED, "1 or 0").astype(bool)
        for row in np.flatnonzero(linked != linked[first])[:1]:
            raise table.error(row, f"this contradicts {table.show(first[row])}. Keep one")
    kept = summary.drop_rows(kept, first != np.arange(len(table)), "a duplicate", table.show)
    summary.announce()
    return pairs[kept], None if linked is None else linked[kept]


def known_nodes(table: Table, role: str, graph: Graph) -> Array:
    names = table[role]
    nodes = find_nodes(graph, names)
    for row in np.flatnonzero(nodes < 0)[:1]:
        cause = "is an unknown node, which the network does not have"
        if nodes[row] != UNKNOWN:
            cause = "is ambiguous: it fits several nodes. Give the node's id"
        others = np.count_nonzero(nodes < 0) - 1
        hints = [f"There is no match for {counted(others, 'more row')} either"] * bool(
            others
        ) + date_notice(names[nodes < 0])
        raise table.error(row, ". ".join([f"{names[row]!r} {cause}", *hints]))
    return nodes


def _known_pairs(table: Table, graph: Graph) -> Array:
    ends = [known_nodes(table, role, graph) for role in ("source", "target")]
    return np.stack(ends, axis=1).astype(np.int32)


def _decode(table: Table, role: str, meanings: dict[str, Any], expected: str) -> Array:
    cells = table.columns.get(role, [""] * len(table))
    values = [meanings.get(str(cell).lower()) for cell in cells]
    if None in values:
        row = values.index(None)
        raise table.error(row, f"{role} is {expected}, and not {cells[row]!r}")
    return objects(values)

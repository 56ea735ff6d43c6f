"""A taxonomy as a table of `child parent [name] [relation]`, or as a plain list of labels."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hyperbranch.data.ids import lookalike_notice, map_distinct, number_ids, repeats
from hyperbranch.data.sense import check_direction
from hyperbranch.data.summary import listed
from hyperbranch.data.taxonomy import Taxonomy, build_taxonomy
from hyperbranch.errors import InputError
from hyperbranch.io.readers import schemas
from hyperbranch.io.readers.relations import is_ancestry, is_part_of, other_relation
from hyperbranch.io.readers.table import Table, read_table
from hyperbranch.io.readers.text import Text


def read_taxonomy_table(source: Any) -> Taxonomy:
    """A row without a parent declares a root, and can name it."""
    table = _read_rows(source)
    children, parents, summary = table["child"], table["parent"], table.summary
    has_parent = parents != ""
    kept = np.ones(len(table), bool)
    if "relation" in table.columns:
        relations = map_distinct(str, table["relation"])
        others = has_parent & ~map_distinct(is_ancestry, relations, bool)
        if others.any() and others[has_parent].all():
            raise InputError(
                f"no row of {table.name} has the relation is_a or part_of. Its relations are "
                f"{listed(pd.unique(relations))}. If those lead to a parent, remove that column"
            )
        for relation, rows in pd.Series(np.flatnonzero(others)).groupby(relations[others]):
            summary.drop(other_relation(relation), table.show(rows.iloc[0]), len(rows))
        kept = ~others
    ids, codes = number_ids(np.concatenate([children, parents]))
    keys = codes[: len(table)].astype(np.int64) * len(ids) + codes[len(table) :]
    repeated = repeats(np.where(kept, keys, -1))
    kept = summary.drop_rows(kept, repeated, "a duplicate", table.show) & has_parent
    named = zip(children, table.columns.get("name", ()), strict=False)
    names: dict[object, str] = {child: str(name) for child, name in sorted(named, key=str) if name}
    terms = np.concatenate([children, parents[has_parent]])
    taxonomy = build_taxonomy(table.name, terms, names, children[kept], parents[kept])
    if not {"child", "parent"} & schemas.TAXONOMY.recognise(table.layout.header or []).keys():
        check_direction(table.name, taxonomy.edges)
    summary.notes += lookalike_notice(taxonomy.ids, "label")
    if "relation" in table.columns:
        edges, is_part = (
            np.column_stack([children, parents]),
            map_distinct(is_part_of, relations, bool),
        )
        part_of = frozenset(map(tuple, edges[is_part])) - set(map(tuple, edges[~is_part & ~others]))
        taxonomy = replace(taxonomy, part_of=part_of)
    return replace(taxonomy, inputs=(summary,))


def _read_rows(source: Any) -> Table:
    if not _has_one_column(source):
        return read_table(source, schemas.TAXONOMY, blank=("parent",))
    table = read_table(source, schemas.ROOTS)
    return table.with_columns({"parent": np.full(len(table), "", object)})


def _has_one_column(source: Any) -> bool:
    if isinstance(source, Text):
        rows = [line for line in source.head if line.strip() and not line.startswith("#")]
        words = {len(row.split()) for row in rows}
        if 1 not in words or any(mark in row for row in rows for mark in "\t,;"):
            return False
        # Lines of one and of two words are more likely edges, of which one lacks its parent.
        return words != {1, 2} or bool(schemas.ROOTS.recognise(rows[:1]))
    if isinstance(source, pd.DataFrame):
        return source.shape[1] == 1
    return isinstance(source, list | tuple | set) and all(isinstance(n, str | int) for n in source)

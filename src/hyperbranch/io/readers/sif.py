"""Cytoscape's simple interaction format: a source, a type, and one or more targets."""

import numpy as np
import pandas as pd

from hyperbranch.data.building import EdgeRows
from hyperbranch.data.ends import Ends
from hyperbranch.data.ids import objects
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, shorten
from hyperbranch.errors import InputError
from hyperbranch.io.readers.cells import NUMBER
from hyperbranch.io.readers.lookalikes import refuse_other_formats
from hyperbranch.io.readers.relations import find_negations, has_not
from hyperbranch.io.readers.schemas import EDGES, NUMBERED, best_named, measure_of, normalise
from hyperbranch.io.readers.text import Text

_TYPE_HEADINGS = {
    "type", "interaction", "interactiontype", "edgetype", "relation", "relationship",
    "relationshiptype",
}  # fmt: skip

Row = tuple[int, list[str]]


def read_sif(text: Text) -> EdgeRows:
    refuse_other_formats(text, "SIF")
    lines = [(number, line) for number, line in text.lines() if line.strip()]
    separator = "\t" if any("\t" in line for _, line in lines) else None
    layout = f"SIF with {'tabs' if separator else 'spaces'}, one row a target"
    summary = InputSummary("edges", text.name, layout)
    rows: list[Row] = []
    for number, line in lines:
        if line.startswith("# ") and not (separator and separator in line):
            summary.read += 1
            summary.drop("a comment, which starts with #", f"line {number}: {line}")
        else:
            rows.append((number, [cell.strip() for cell in line.strip().split(separator)]))
    extra = _extra_columns(rows, summary)
    weight = best_named("weight", extra)
    summary.note_unused("column", (name for name in extra if name != weight))
    sources, targets, numbers, weights, types, lone = [], [], [], [], [], []
    for number, cells in rows:
        source, *others = filter(None, cells[:3] if extra else cells)
        if len(others) == 1:
            raise text.error(number, "a SIF line has a source, a type and targets, or one name")
        lone += [source] * (not others)
        more = dict(zip(extra, cells[3:], strict=False))
        for target in others[1:]:
            summary.read += 1
            if has_not(others[0]) or any(find_negations(name, [more[name]]) for name in more):
                summary.drop("negated by NOT", f"line {number}: {source} {others[0]} {target}")
                continue
            types.append(others[0])
            sources.append(source)
            targets.append(target)
            numbers.append(number)
            weights.append(more.get(weight or "", ""))
    if not sources and any("," in name or ";" in name for name in lone):
        raise InputError(
            f"{text.name} has no edges, as only tabs or spaces separate the cells of SIF. If it is "
            "a table, end its name in .csv, and name the columns source and target in a header"
        )

    def read_weights() -> Array:
        return np.asarray(pd.to_numeric(objects(weights), errors="coerce"), float)

    return EdgeRows(
        text.name,
        Ends.of(objects(sources), objects(targets)),
        summary,
        lambda row: f"line {numbers[row]}",
        read_weights if weight else None,
        objects(lone),
        weight_advice="SIF has none: give a table of source, target and weight",
        measure=measure_of(weight),
        relations=objects(types),
    )


def _extra_columns(rows: list[Row], summary: InputSummary) -> list[str]:
    """The names of the columns after the third, if they hold no targets. A header is removed."""
    if _is_header(rows):
        number, header = rows.pop(0)
        summary.notes.append(f"line {number}, {shorten(' '.join(header))!r}, is taken for a header")
        return header[3:]
    edges = [cells for _, cells in rows if len(cells) > 1]
    if not edges or any(len(cells) != len(edges[0]) for cells in edges) or len(edges[0]) < 4:
        return []
    all_numbers = all(NUMBER.fullmatch(cells[-1]) for cells in edges)
    no_such_nodes = not any(NUMBER.fullmatch(cell) for cells in edges for cell in cells[:3:2])
    fractions = any("." in cells[-1] for cells in edges) and "." not in edges[0][0]
    if all_numbers and (no_such_nodes or fractions):
        return [str(column) for column in range(4, len(edges[0]) + 1)]
    return []


def _is_header(rows: list[Row]) -> bool:
    """Whether the first row has headings. Nodes may be named node1, and a type `interaction`."""
    if not rows or len(first := rows[0][1]) < 3:
        return False
    if any(cells[1:2] == first[1:2] for _, cells in rows[1:]):
        return False
    ends = [first[0].lstrip("#"), first[2]]
    if {"source", "target"} <= EDGES.recognise(ends).keys() and not NUMBERED.fullmatch(ends[0]):
        return True
    return normalise(first[1]) in _TYPE_HEADINGS and len(rows) > 1

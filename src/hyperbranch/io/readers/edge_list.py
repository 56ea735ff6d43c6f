"""Tables of edges, as NetworkX, pandas, R, Gephi, SNAP, STRING and BioGRID write them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from hyperbranch.data.building import EdgeRows
from hyperbranch.data.ids import objects
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.io.readers.cells import NUMBER
from hyperbranch.io.readers.schemas import EDGES, normalise
from hyperbranch.io.readers.table import Table, read_table

_DUMPED_WEIGHT = re.compile(r"""['"]weight['"]: *(?:np\.\w+\()?([^,})]+)""")
_MISSING = {"", "na", "nan", "n/a", "null", "none", "inf", "-inf", "-"}


def read_edge_list(source: Any, columns: Any) -> EdgeRows:
    table = read_table(source, replace(EDGES, chosen=_chosen(columns)))
    cells = table.columns.get("weight")
    if cells is not None and str(cells[0]).startswith("{"):
        cells = _from_attributes(cells)
    elif cells is not None and table.layout.header is None and columns is None:
        _refuse_words(table)
    kept = np.ones(len(table), bool)
    if any("biogrid" in normalise(name) for name in table.layout.header or []):
        unnamed = (table["source"] == "-") | (table["target"] == "-")
        kept = table.summary.drop_rows(kept, unnamed, "an interactor without that name", table.show)
    rows = np.flatnonzero(kept)
    if not kept.all():
        parts = {role: column[rows] for role, column in table.columns.items()}
        table = replace(table, columns=parts, numbers=table.numbers[rows])
    weights = None if cells is None else lambda: table.floats(cells[rows], "weight")
    return EdgeRows(
        table.name, table["source"], table["target"], table.summary, table.place, weights
    )


def _chosen(columns: Any) -> tuple[str, ...]:
    if columns is None:
        return ()
    listed = columns.split(",") if isinstance(columns, str) else columns
    names = tuple(str(name).strip() for name in listed)
    if len(names) not in (2, 3) or len(set(names) - {""}) < len(names):
        raise InputError(f"--columns takes two or three columns, as A,B or A,B,W, not {columns!r}")
    return names


def _from_attributes(cells: Array) -> Array | None:
    """The weights in NetworkX's dictionaries, which are never evaluated."""
    found = [_DUMPED_WEIGHT.search(str(cell)) for cell in cells]
    return objects([match[1] if match else "" for match in found]) if any(found) else None


def _refuse_words(table: Table) -> None:
    """Without a header, a word in the third column may be half of a name, or the real target."""
    for cell in dict.fromkeys(table["weight"]):
        if not NUMBER.fullmatch(cell) and cell.lower() not in _MISSING:
            raise table.error(
                int((table["weight"] == cell).argmax()),
                f"the third field, {cell[:50]!r}, is not a weight. Part fields by tabs if names "
                "hold spaces, or pick two with --columns 1,2, or end a SIF file's name in .sif",
            )

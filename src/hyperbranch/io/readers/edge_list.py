"""Tables of edges, as NetworkX, pandas, R, Gephi, SNAP and the databases write them."""

import re
from dataclasses import replace
from typing import Any

from hyperbranch.data.building import EdgeRows
from hyperbranch.data.ids import map_distinct, objects
from hyperbranch.data.spellings import FLOATED, plain_number
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError, option
from hyperbranch.io.readers.cells import MISSING, NUMBER
from hyperbranch.io.readers.columns import SAMPLE_ROWS
from hyperbranch.io.readers.dates import is_time, read_times
from hyperbranch.io.readers.organisms import keep_organism
from hyperbranch.io.readers.schemas import (
    DIRECTED_ENDS,
    EDGES,
    KIND_ENDS,
    best_named,
    find_ends,
    measure_of,
    negated_by_attributes,
    normalise,
    parse_columns,
)
from hyperbranch.io.readers.table import Table, read_table
from hyperbranch.io.readers.text import Text

_DICTIONARY_KEY = re.compile(r"""[{,] ?['"]([^'"]{1,100})['"]:""")
_MAX_SEARCHED_KEYS = 50
"""No more keys than this are searched, because each costs a pass over the rows."""
_MAX_P = 0.05
_WHOLE = re.compile(rf"\d+|{FLOATED}")


def read_edge_list(source: Any, columns: Any, taxon: str | int | None, *, first: bool) -> EdgeRows:
    """Only a `first` network has the option `columns`, so only its messages name it."""
    schema = replace(EDGES, chosen=parse_columns(columns, EDGES), keyword="columns" * first)
    table = read_table(source, schema)
    if table.layout.header is None and not table.summary.notes and _starts_with_words(table):
        table.summary.notes.append(
            f"{table.show(0)} is read as an edge, though no other row has its nodes. If it is a "
            "header, write source and target there"
        )
    table = _with_whole_numbers_united(table)
    owners = {"source taxon": "source", "target taxon": "target", "taxon": "source"}
    table = _significant(keep_organism(table, owners, taxon), first)
    time_is_length = _heading(table, "date").lower() == "time" and not _are_times(table["date"])
    roles = ["weight", *["date"] * time_is_length, "p-value"]
    role = next((role for role in roles if role in table.columns), "weight")
    cells, heading = table.columns.get(role), _heading(table, role)
    if cells is not None and str(cells[0]).startswith("{"):
        table, cells, heading = _read_dictionaries(table)
    elif cells is not None and table.layout.header is None and columns is None:
        _refuse_words(table)
    if cells is not None and columns is None and all(str(c).lower() in MISSING for c in cells):
        cells = None
    rows = EdgeRows(
        table.name,
        table.ends,
        table.summary,
        table.place,
        None if cells is None else lambda: table.floats(cells, "weight"),
        weight_advice=_weight_advice(table),
        measure=measure_of(heading),
        has_unused=bool(table.layout.unused),
        relations=table.columns.get("relation"),
    )
    if "date" in table.columns and not time_is_length:
        rows.times, notices = read_times(table["date"], table.place)
        table.summary.notes += notices
    elif time_is_length and role != "date":
        table.summary.note_unused("column", [repr(_heading(table, "date"))])
    ends = _heading(table, "source"), _heading(table, "target")
    if len(set(ends) - {"", "0", "1"}) == 2:  # a list of tuples has the headings 0 and 1
        rows.headings = ends
    names = list(map(normalise, ends))
    rows.directed = bool(find_ends(names, DIRECTED_ENDS))
    is_konect = isinstance(source, Text) and source.head[0].startswith("% bip")
    ids = map(str, rows.ends.keep(slice(SAMPLE_ROWS)).columns.ravel())
    rows.two_kinds = is_konect or bool(
        find_ends(names, KIND_ENDS) and all(map(NUMBER.fullmatch, ids))
    )
    return rows


def _with_whole_numbers_united(table: Table) -> Table:
    """Where all ids are whole numbers, pandas' 7.0 is the node 7, and R's 1e+05 is 100000."""
    firsts = table["source"][0], table["target"][0]
    if not all(isinstance(first, str) and _WHOLE.fullmatch(first) for first in firsts):
        return table
    ids = table.ends.used
    odd = [id_ for id_ in ids if not str(id_).isdecimal() and str(id_).lower() not in MISSING]
    if not odd or not all(_WHOLE.fullmatch(str(id_)) for id_ in odd):
        return table
    plain, known = {id_: plain_number(str(id_)) for id_ in odd}, set(ids)
    if not (twins := sorted(id_ for id_ in odd if plain[id_] in known)):
        return table
    table.summary.notes.append(f"the ids are numbers, so {twins[0]} is {plain[twins[0]]}")
    ends = {
        r: map_distinct(lambda id_: plain.get(id_, id_), table[r]) for r in ("source", "target")
    }
    return table.with_columns(ends)


def _heading(table: Table, role: str) -> str:
    return table.layout.name(table.layout.columns[role]) if role in table.columns else ""


def _are_times(cells: Array) -> bool:
    """Whether a column named time says when, and not how long."""
    texts = set(map(str, cells[:SAMPLE_ROWS])) - MISSING
    return all(is_time(text) or not NUMBER.fullmatch(text) for text in texts)


def _significant(table: Table, first: bool) -> Table:
    """Under a column of p-values each row is a test, and only a significant one is an edge."""
    if "p-value" not in table.columns:
        return table
    heading = _heading(table, "p-value")
    if normalise(heading) == "p" and "weight" not in table.columns:
        raise InputError(
            f"in {table.name}, {heading!r} may hold p-values or the probabilities of edges. Name "
            "that column pvalue or weight"
        )
    failing = ~(table.floats(table["p-value"], "p-value") <= _MAX_P)
    reason = f"{heading!r} is above {_MAX_P}, or missing"
    if first:
        reason += f" ({table.layout.choice(EDGES)} takes every row)"
    return table.without(failing, reason)


def _starts_with_words(table: Table) -> bool:
    """Whether the first row may be a header: two words that never recur, where other nodes do."""
    words = {table["source"][0], table["target"][0]}
    if any(char.isdigit() for word in words for char in word):
        return False
    head = [*table["source"][1:SAMPLE_ROWS], *table["target"][1:SAMPLE_ROWS]]
    if len(set(head)) == len(head) or not words.isdisjoint(head):
        return False
    return all(words.isdisjoint(table[end][SAMPLE_ROWS:]) for end in ("source", "target"))


def _weight_advice(table: Table) -> str:
    layout = table.layout
    numeric = [at for at in layout.unused if layout.meanings.get(at, "") not in ("", "groups")]
    numeric.sort(key=lambda at: layout.meanings[at] == "yes and no")
    if not numeric:
        return "Add a column of weights"
    numbers = (layout.columns["source"], layout.columns["target"], numeric[0])
    choice = ",".join(str(number + 1) for number in numbers)
    return f"To take them from {layout.heading(numeric[0])}, add {option('columns', choice)}"


def _read_dictionaries(table: Table) -> tuple[Table, Array | None, str]:
    """Read the attributes that NetworkX writes as a Python dictionary, which is never evaluated.

    Returns the rows that no attribute negates, any weights that they have, and the weights' name.
    """
    cells = list(map(str, table["weight"]))
    keys = list(dict.fromkeys(_DICTIONARY_KEY.findall("\n".join(cells))))

    def values(key: str) -> Array:
        value = re.compile(rf"""['"]{re.escape(key)}['"]: *(?:np\.\w+\()?['"]?([^,}})'"]+)""")
        return objects([match[1] if match else "" for match in map(value.search, cells)])

    weight = best_named("weight", keys)
    others = [key for key in keys if key != weight]
    negated, flags = negated_by_attributes(others[:_MAX_SEARCHED_KEYS], values, len(table))
    table.summary.note_unused("attribute", (key for key in others if key not in flags))
    table = table.without(negated, "negated by an attribute")
    return table, None if weight is None else values(weight)[~negated], weight or ""


def _refuse_words(table: Table) -> None:
    """Without a header, a word in the third column may be half of a name, or the real target."""
    for cell in dict.fromkeys(table["weight"]):
        if not NUMBER.fullmatch(cell) and cell.lower() not in MISSING | {"inf", "-inf"}:
            raise table.error(
                int((table["weight"] == cell).argmax()),
                f"the third field, {cell[:50]!r}, is not a weight. If names hold spaces, separate "
                "the fields by tabs. If this is a SIF file, end its name in .sif. Otherwise add a "
                "header that names the columns source, target and perhaps relation",
            )

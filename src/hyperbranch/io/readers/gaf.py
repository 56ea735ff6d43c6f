"""The Gene Ontology's annotation file, versions 2.0 to 2.2."""

import csv
import io
from itertools import islice

import numpy as np
import pandas as pd

from hyperbranch.data.ids import map_distinct, objects
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, counted
from hyperbranch.errors import InputError
from hyperbranch.io.readers.columns import Layout
from hyperbranch.io.readers.lookalikes import refuse_other_formats
from hyperbranch.io.readers.table import Table
from hyperbranch.io.readers.text import Text

_COLUMNS = {
    "node": 1, "label": 4, "qualifier": 3, "evidence": 6, "database": 0, "symbol": 2,
    "description": 9, "synonyms": 10, "taxon": 12, "date": 13, "product": 16,
}  # fmt: skip
_UNUSED = (
    "6 (reference)", "8 (with/from)", "9 (aspect)", "12 (type)", "15 (assigned by)",
    "16 (extension)",
)  # fmt: skip
_FIELDS, _MIN_FIELDS = 17, 15
"""The last two fields are optional, and editors trim the tabs before them."""
_ROWS_PER_BLOCK = 2**15
_MAX_SHORT_SHARE = 0.01
"""A few short lines are broken rows. More of them mean that the file is no GAF."""


def is_gaf(text: Text) -> bool:
    first = next((line for line in text.head if line.strip() and line[0] != "!"), "").split("\t")
    by_shape = len(first) >= _MIN_FIELDS and first[8] in ("P", "F", "C")
    return text.suffix == ".gaf" or by_shape or any(h.startswith("!gaf-version") for h in text.head)


def read_gaf(text: Text) -> Table:
    refuse_other_formats(text, "a GAF")
    summary = InputSummary("annotations", text.name, "GAF")
    lines = (
        (number, line)
        for number, line in text.lines()
        if line.strip() and not line.lstrip(' "').startswith("!")
    )
    columns = {role: [objects([])] for role in _COLUMNS}
    numbers: list[int] = []
    short: list[tuple[int, int]] = []
    while block := list(islice(lines, _ROWS_PER_BLOCK)):
        rows = []
        for number, line in block:
            count = line.count("\t") + 1
            if count < _MIN_FIELDS:
                short.append((number, count))
            else:
                numbers.append(number)
                rows.append(line if count == _FIELDS else _resized(line))
        for role, cells in _split(rows).items():
            columns[role].append(cells)
    summary.read = len(numbers) + len(short)
    if short:
        number, found = short[0][0], counted(short[0][1], "field")
        if len(short) > _MAX_SHORT_SHARE * summary.read:
            raise text.error(number, f"this line has {found}, and a GAF has 17, separated by tabs")
        summary.drop("a line that is cut short", f"line {number}, with {found}", len(short))
    if not numbers:
        raise InputError(f"{text.name} is empty: it has no annotations")
    summary.note_unused("column", _UNUSED, routine=True)
    by_role = {role: np.concatenate(parts) for role, parts in columns.items()}
    layout, negated = Layout("\t", 1, columns=dict(_COLUMNS)), np.zeros(len(numbers), bool)
    return Table(text.name, by_role, np.array(numbers), summary, layout, negated)


def _split(rows: list[str]) -> dict[str, Array]:
    """The columns of lines that have 17 fields. pandas splits them, and guesses nothing."""
    if not rows:
        return {}
    frame = pd.read_csv(
        io.StringIO("\n".join(rows)),
        sep="\t",
        header=None,
        usecols=list(_COLUMNS.values()),
        dtype=object,
        quoting=csv.QUOTE_NONE,
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,
    )
    return {role: map_distinct(str.strip, frame[at].to_numpy()) for role, at in _COLUMNS.items()}


def _resized(line: str) -> str:
    return "\t".join([*line.split("\t"), "", ""][:_FIELDS])

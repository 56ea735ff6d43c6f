"""Matrix Market's coordinate format. Node "1" is the first row."""

import numpy as np

from hyperbranch.data.building import EdgeRows
from hyperbranch.data.ends import Ends
from hyperbranch.data.ids import objects
from hyperbranch.data.summary import InputSummary, counted
from hyperbranch.errors import InputError
from hyperbranch.io.readers.lookalikes import refuse_other_formats
from hyperbranch.io.readers.text import Text

MAX_ISOLATED_NODES = 2_000_000
"""A size line may declare two nodes for each entry, and this many more."""
_FIELDS = {"pattern": 2, "real": 3, "integer": 3, "double": 3, "unsigned-integer": 3}


def read_matrix_market(text: Text) -> EdgeRows:
    refuse_other_formats(text, "Matrix Market")
    lines = ((number, line.split()) for number, line in text.lines() if line.strip())
    number, banner = next(lines, (1, []))
    banner = [word.lower() for word in banner]
    if len(banner) != 5 or banner[1:3] != ["matrix", "coordinate"] or banner[3] not in _FIELDS:
        expected = "%%MatrixMarket matrix coordinate pattern|real|integer general|symmetric"
        raise text.error(number, f"a network's Matrix Market file lists entries, under {expected}")
    lines = (line for line in lines if not line[1][0].startswith("%"))
    size, width, declared = _read_size(text, *next(lines, (number, [])))
    ends, values, numbers = [], [], []
    for number, cells in lines:
        try:
            row, column = int(cells[0]), int(cells[1])
            if len(cells) != _FIELDS[banner[3]] or not (0 < row <= size and 0 < column <= width):
                raise ValueError
            values.append(float(cells[2]) if len(cells) > 2 else 1.0)
        except (ValueError, IndexError):
            value = "" if banner[3] == "pattern" else ", and a number"
            raise text.error(
                number, f"an entry is two indices, up to {size} and {width}{value}"
            ) from None
        ends.append((row - 1, column - 1))
        numbers.append(number)
    if len(ends) != declared:
        raise InputError(
            f"{text.name} declares {declared:,} entries, and has {counted(len(ends), 'row')}. "
            "It may be cut short"
        )
    summary = InputSummary("edges", text.name, f"Matrix Market, {banner[3]} {banner[4]}", declared)
    ids, weights = objects(list(map(str, range(1, max(size, width) + 1)))), np.array(values)
    rows = EdgeRows(
        text.name,
        Ends(ids, np.array(ends, np.int64).reshape(-1, 2).T),
        summary,
        lambda row: f"line {numbers[row]}",
        None if banner[3] == "pattern" else lambda: weights,
        ids if size == width else ids[:0],
        banner[4] == "general" and size == width,
        headings=("row", "column"),
        two_kinds=size != width,
        symmetric=banner[4] != "general" and size == width,
    )
    return rows.without(weights == 0, "a zero")


def _read_size(text: Text, number: int, cells: list[str]) -> tuple[int, int, int]:
    if len(cells) != 3 or not all(cell.isdecimal() and len(cell) < 30 for cell in cells):
        raise text.error(number, "the size line gives the rows, the columns and the entries")
    rows, columns, entries = map(int, cells)
    if (size := max(rows, columns)) > 2 * entries + MAX_ISOLATED_NODES:
        limit = f"{MAX_ISOLATED_NODES:,} more than twice the entries"
        raise text.error(number, f"the declared size, {size:,}, is past the limit of {limit}")
    return rows, columns, entries

"""Any table, from a file or from memory, as columns by role."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from hyperbranch.data.ids import objects
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, counted, shorten
from hyperbranch.errors import InputError
from hyperbranch.io.readers.cells import SEPARATORS, split
from hyperbranch.io.readers.layout import Layout, find_layout, name_columns
from hyperbranch.io.readers.schemas import Schema
from hyperbranch.io.readers.text import Text

_CELLS_A_BLOCK = 2**12
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: dict[str, Array]
    """Objects by role, with "" for an empty cell. "others" is (rows, features)."""
    numbers: Array
    """Each row's line in its file, or its number in memory."""
    summary: InputSummary
    layout: Layout
    unit: str = "line"

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, role: str) -> Array:
        return self.columns[role]

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"

    def show(self, row: int) -> str:
        cells = (str(column[row]) for column in self.columns.values() if column.ndim == 1)
        return f"{self.place(row)}: {' '.join(cells)}".strip()

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.place(row)}: {problem}")

    def require(self, *roles: str) -> None:
        for role in roles:
            if (empty := self[role] == "").any():
                raise self.error(int(empty.argmax()), f"the {role} is missing. Fill it in")

    def floats(self, cells: Array, noun: str) -> Array:
        """Cells as numbers, which may have a decimal comma."""
        try:
            return cells.astype(float)
        except (ValueError, TypeError):
            texts = [str(cell) for cell in cells.ravel()]
        commas = [at for at, text in enumerate(texts) if "," in text]
        doubtful = self.layout.separator != ";" and all(
            _THOUSANDS.fullmatch(texts[at]) for at in commas
        )
        if commas and (doubtful or any("." in text for text in texts)):
            problem = f"the comma in {texts[commas[0]]!r} may mark decimals or thousands"
            raise self.error(commas[0] * len(self) // len(texts), f"{problem}. Write plain numbers")
        values = np.empty(len(texts))
        for at, text in enumerate(texts):
            try:
                values[at] = float(text.replace(",", "."))
            except ValueError:
                problem = f"the {noun} {shorten(text)!r} is not a number. Mend or remove the row"
                raise self.error(at * len(self) // len(texts), problem) from None
        return values.reshape(cells.shape)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_table(source: Any, schema: Schema, *, blank: tuple[str, ...] = ()) -> Table:
    """A path, a `Text`, a DataFrame, a mapping or a list. Only `blank` roles may be empty."""
    if is_path(source):
        source = Text(source)
    table = _from_text(source, schema) if isinstance(source, Text) else _from_memory(source, schema)
    if not len(table):
        raise InputError(f"{table.name} is empty: it has no {schema.role}")
    table.require(*(role for role in schema.required if role not in blank))
    return table


def _from_text(text: Text, schema: Schema) -> Table:
    layout = find_layout(text, schema)
    summary = InputSummary(schema.role, text.name, layout.describe(), notes=layout.notes)
    rows, known = _rows(text, layout, schema, summary), dict[str, str]()
    # Arrays, as the garbage collector would walk a list of cells again at each full collection.
    columns = {role: [objects([])] for role in layout.columns}
    numbers, others = [np.empty(0, np.int64)], list[Array]()
    while block := list(islice(rows, 64 if schema.wide else _CELLS_A_BLOCK)):
        numbers.append(np.array([number for number, _ in block]))
        for role, column in layout.columns.items():
            cells = [row[column] for _, row in block]
            once = map(known.setdefault, cells, cells)  # each id is held once
            columns[role].append(np.fromiter(once, object, len(cells)))
        if schema.wide:
            grid = np.array([row for _, row in block], object)
            unwanted = [*range(layout.skip), *layout.columns.values()]
            others.append(_as_numbers(np.delete(grid, unwanted, axis=1)))
    found = {role: np.concatenate(parts) for role, parts in columns.items()}
    if others:
        found["others"] = np.concatenate(others)
    table = Table(text.name, found, np.concatenate(numbers), summary, layout)
    summary.read += len(table)
    return table


def _as_numbers(cells: Array) -> Array:
    """Numbers take far less room than text. Text that needs a second look stays as it is."""
    try:
        return cells.astype(float)
    except ValueError:
        return cells


def _rows(
    text: Text, layout: Layout, schema: Schema, summary: InputSummary
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells, all as wide as the table."""
    separator, header = layout.separator, layout.header
    width = len(header) if header else 0
    for number, line in islice(text.lines(), layout.start - 1, None):
        try:
            cells = split(line, separator)
        except ValueError as error:
            if not line.startswith("#"):
                raise text.error(number, str(error)) from None
            cells = ["#"]
        if not (any(cells) and line.strip(" ,;")):
            continue
        if cells == header or (cells[0][:1] == "#" and _is_comment(line, cells, layout)):
            summary.read += 1
            reason = "the header again" if cells == header else "a comment, as it starts with #"
            summary.drop(reason, f"line {number}: {line}")
            continue
        if len(cells) != width:
            width = width or max(len(cells), max(layout.columns.values()) + 1)
            cells = _resized(text, number, cells, width, layout, schema)
        yield number, cells


def _is_comment(line: str, cells: list[str], layout: Layout) -> bool:
    if line.lstrip().startswith('"'):
        return False
    return layout.comments or len(cells) != len(layout.header or ()) or line.startswith("# ")


def _resized(
    text: Text, number: int, cells: list[str], width: int, layout: Layout, schema: Schema
) -> list[str]:
    needed = width if schema.wide else 1 + max(layout.columns[role] for role in schema.required)
    only_first = len(schema.roles) == 1 and not schema.wide
    if len(cells) >= needed and (only_first or not any(cells[width:])):
        return [*cells, *[""] * width][:width]
    parted = f"{counted(len(cells), 'field')}, parted by {SEPARATORS[layout.separator]}"
    if len(cells) < needed:
        mend = f"and needs {needed}: {', '.join(schema.required)}{', …' * schema.wide}"
    else:
        mend = f"and the table has {width}. Put quotes around a name or number that holds one"
    raise text.error(number, f"this line has {parted}, {mend}")


def _from_memory(source: Any, schema: Schema) -> Table:
    name = f"the table of {schema.role}"
    frame = _as_frame(source, schema, name)
    layout = Layout("\t", 1, [str(column) for column in frame.columns])
    name_columns(layout, schema, name, frame.shape[1])
    frame = frame[~(frame.isna() | (frame == "")).all(axis=1)]
    exact = not isinstance(source, pd.DataFrame | pd.Series)  # a frame may come from a typed file
    columns = {
        role: _cleaned(frame.iloc[:, column], exact) for role, column in layout.columns.items()
    }
    if schema.wide:
        unwanted = [*range(layout.skip), *layout.columns.values()]
        columns["others"] = frame.iloc[:, np.delete(np.arange(frame.shape[1]), unwanted)].to_numpy()
    roles = ", ".join(f"{role} = {frame.columns[at]!r}" for role, at in layout.columns.items())
    summary = InputSummary(schema.role, name, f"a table in memory: {roles}", len(frame))
    return Table(name, columns, frame.index.to_numpy() + 1, summary, layout, "row")


def _as_frame(source: Any, schema: Schema, name: str) -> pd.DataFrame:
    """A frame whose rows count from 0, with an index that holds the nodes as its first column."""
    single = len(schema.required) == 1 and not schema.wide
    if isinstance(source, Mapping | pd.Series) and not single:
        source = list(source.items())
    if not isinstance(source, pd.DataFrame):
        if not isinstance(source, Iterable):
            raise InputError(f"{name} is a path, a DataFrame or a list, and not {source!r}")
        items = source.tolist() if hasattr(source, "tolist") else list(source)
        if single:
            return pd.DataFrame({schema.required[0]: objects(items)}, dtype=object)
        if not all(isinstance(item, tuple | list) for item in items):
            raise InputError(f"each row of {name} is a tuple of {' and '.join(schema.required)}")
        frame = pd.DataFrame(items, dtype=object)
        return frame if items else pd.DataFrame(columns=list(schema.required))
    named = schema.recognise([str(column) for column in source.columns])
    if "node" in schema.required and "node" not in named:
        by_index = not isinstance(source.index, pd.RangeIndex) or source.index.name is not None
        all_values = schema.wide and pd.api.types.is_float_dtype(source.dtypes.iloc[0])
        short = source.shape[1] < len(schema.required)
        if short or all_values or (schema.wide and by_index):
            return source.rename_axis("node").reset_index()
    return source.reset_index(drop=True)


def _cleaned(column: pd.Series, exact: bool) -> Array:
    cells = objects(
        [cell.strip() if type(cell) is str and not exact else cell for cell in column.tolist()]
    )
    cells[column.isna().to_numpy()] = ""
    return cells

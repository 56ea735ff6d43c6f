"""Reading any table, from a file or from memory. Each column gets a role, such as `node`."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from hyperbranch.data.ends import Ends
from hyperbranch.data.ids import objects
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, shorten
from hyperbranch.errors import InputError, option
from hyperbranch.io.readers.cells import MISSING, NUMBER, WITH_DECIMAL
from hyperbranch.io.readers.columns import SAMPLE_ROWS, Layout, assign_columns
from hyperbranch.io.readers.layout import find_layout
from hyperbranch.io.readers.lookalikes import refuse_other_formats
from hyperbranch.io.readers.meanings import refuse_unused
from hyperbranch.io.readers.relations import find_negations, negated_by_flag
from hyperbranch.io.readers.rows import row_blocks
from hyperbranch.io.readers.schemas import Schema
from hyperbranch.io.readers.text import Text

_FREE_TEXT = ("evidence", "relation", "frequency", "date", "asserted")
"""The roles whose columns are also searched for NOT."""
_POOL = pa.system_memory_pool()
"""Arrow's own pool would keep freed memory that nothing else can use."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: dict[str, Array]
    """The cells of each role's column, with "" for an empty one. "others" is (rows, features)."""
    numbers: Array
    """Each row's line in its file, or its number in memory."""
    summary: InputSummary
    layout: Layout
    negated: Array
    """Whether a cell of the row negates it, as NOT does."""
    unit: str = "line"
    spare: dict[int, Array] = field(default_factory=dict)
    """The cells of each column of `Layout.spare`."""
    read_ends: Ends | None = None
    """The columns source and target, as they were numbered while a file was read."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, role: str) -> Array:
        return self.columns[role]

    @cached_property
    def ends(self) -> Ends:
        return Ends.of(self["source"], self["target"]) if self.read_ends is None else self.read_ends

    def with_columns(self, columns: dict[str, Array]) -> "Table":
        return replace(self, columns=self.columns | columns, read_ends=None)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"

    def show(self, row: int) -> str:
        cells = [str(column[row]) for column in self.columns.values() if column.ndim == 1]
        return f"{self.place(row)}: {' '.join(cells[:4])}".strip()

    def without(self, failing: Array, reason: str, *, routine: bool = False) -> "Table":
        """The table without these rows, which its summary counts."""
        if not failing.any():
            return self
        kept = self.summary.drop_rows(True, failing, reason, self.show, routine=routine)
        if not kept.any():
            raise self.summary.nothing_left()
        columns = {role: column[kept] for role, column in self.columns.items()}
        spare = {at: column[kept] for at, column in self.spare.items()}
        return replace(
            self,
            columns=columns,
            numbers=self.numbers[kept],
            negated=self.negated[kept],
            spare=spare,
            read_ends=None if self.read_ends is None else self.read_ends.keep(kept),
        )

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.place(row)}: {problem}")

    def require(self, *roles: str) -> None:
        for role in roles:
            if (empty := self[role] == "").any():
                raise self.error(int(empty.argmax()), f"the {role} is missing. Fill it in")

    def floats(self, cells: Array, noun: str) -> Array:
        """Cells as numbers, perhaps with a decimal comma, thousands, % or a typographic minus.

        A missing value is NaN.
        """
        with suppress(ValueError, TypeError):
            return cells.astype(float)
        codes, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
        distinct = objects(["nan" if str(cell).lower() in MISSING else cell for cell in distinct])
        with suppress(ValueError, TypeError):
            return distinct.astype(float)[codes].reshape(cells.shape)
        texts = [str(cell).replace("−", "-").rstrip("% \xa0") for cell in distinct]
        scale = [100 if str(cell).endswith("%") else 1 for cell in distinct]

        def error(text: str, problem: str) -> InputError:
            at = int((codes == texts.index(text)).argmax())
            return self.error(at * len(self) // len(codes), problem)

        # For each decimal mark, the cells that make sense with it and not with the other.
        point, comma = (set(filter(WITH_DECIMAL[mark].fullmatch, texts)) for mark in ".,")
        point, comma, either = point - comma, comma - point, point & comma
        if point and comma:
            first, second = sorted((min(point), min(comma)), key=texts.index)
            raise error(second, f"{second!r} and {first!r} differ in their decimal mark. Use one")
        doubtful = [text for text in texts if text in either and "," in text]
        if doubtful and not (point or comma or self.layout.separator == ";"):
            problem = f"the comma in {doubtful[0]!r} may mark decimals or thousands"
            raise error(doubtful[0], f"{problem}. Write plain numbers")
        mark = "," if comma or (doubtful and not point) else "."
        values = np.empty(len(texts))
        for at, text in enumerate(texts):
            is_amount = text in point or text in comma or text in either
            plain = re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", ".") if is_amount else text
            try:
                values[at] = float(plain) / scale[at]
            except ValueError:
                problem = f"the {noun} {shorten(text)!r} is not a number. Fix or remove the row"
                raise error(text, problem) from None
        return values[codes].reshape(cells.shape)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_table(source: Any, schema: Schema, *, blank: tuple[str, ...] = ()) -> Table:
    """Read a path, a `Text`, a DataFrame, a mapping or a list.

    An empty cell in a required column is an error, unless its role is among `blank`.
    """
    if is_path(source):
        source = Text(source)
    table = _from_text(source, schema) if isinstance(source, Text) else _from_memory(source, schema)
    if not len(table):
        raise InputError(f"{table.name} is empty: it has no {schema.role}")
    if publisher := table.layout.publisher:
        usual = replace(schema, chosen=()).recognise(table.layout.header or [""] * 100, publisher)
        for role in publisher.cells.keys() & table.columns.keys():
            if table.layout.columns[role] == usual.get(role):
                table = table.with_columns({role: publisher.values(role, table[role])})
    table.require(*(role for role in schema.required if role not in blank))
    _read_flags(table)
    account_for_unused(table, schema, [at for at in table.layout.unused if at not in table.spare])
    if schema.negations == "drop":
        return table.without(table.negated, "negated by NOT, or by a column of yes and no")
    return table


def account_for_unused(table: Table, schema: Schema, columns: Iterable[int]) -> None:
    """Name the unused columns, and refuse one that matters unless the columns were chosen."""
    layout = table.layout
    unused = {layout.heading(at): layout.meanings.get(at, "") for at in columns}
    if not schema.chosen and layout.publisher is None:
        way_out = "remove that column"
        if schema.keyword:
            way_out += f", or add {layout.choice(schema)}"
        refuse_unused(table.name, schema.role, unused, way_out)
    names = (heading.removeprefix("column ") for heading in unused)
    table.summary.note_unused("column", names, routine=layout.publisher is not None)


def _from_text(text: Text, schema: Schema) -> Table:
    refuse_other_formats(text, f"a table of {schema.role}")
    if text.suffix == ".gmt":
        raise InputError(
            f"{text.name} is named like a GMT file of gene sets, and not like a table of "
            f"{schema.role}. Give it with {option('annotations')} or, if it is such a table, "
            "rename it"
        )
    layout = find_layout(text, schema)
    summary = InputSummary(schema.role, text.name, layout.describe(), notes=layout.notes)
    columns: dict[int, list[pa.Array]] = {
        at: [] for at in (*layout.columns.values(), *layout.spare)
    }
    numbers, negated, others = [np.empty(0, np.int64)], [np.empty(0, bool)], list[Array]()
    for lines, cells, width in row_blocks(text, layout, schema, summary):
        numbers.append(np.array(lines, np.int64))
        for column, parts in columns.items():
            parts.append(pa.array(cells[column::width], pa.large_string(), memory_pool=_POOL))
        searched = {at: cells[at::width] for at in _may_negate(layout, schema, width)}
        negated.append(_negated_rows(layout, searched, len(lines)))
        if schema.wide:
            grid = objects(cells).reshape(-1, width)
            unwanted = [*range(layout.skip), *layout.columns.values()]
            others.append(_as_numbers(np.delete(grid, unwanted, axis=1)))
    texts, codes = _numbered(columns)
    found = {role: texts[codes[column]] for role, column in layout.columns.items()}
    if others:
        found["others"] = np.concatenate(others)
    spare, ends = {column: texts[codes[column]] for column in layout.spare}, None
    if {"source", "target"} <= layout.columns.keys():
        ends = Ends(texts, np.stack([codes[layout.columns[end]] for end in ("source", "target")]))
    rows = np.concatenate(numbers)
    summary.read += len(rows)
    is_negated = np.concatenate(negated)
    return Table(text.name, found, rows, summary, layout, is_negated, spare=spare, read_ends=ends)


def _numbered(columns: dict[int, list[pa.Array]]) -> tuple[Array, dict[int, Array]]:
    """The distinct texts of all columns, so that each is held once, and each cell's place there."""
    parts = [part for column in columns.values() for part in column]
    cells = pa.chunked_array(parts, pa.large_string())
    encoded = compute.dictionary_encode(cells, memory_pool=_POOL).combine_chunks(_POOL)
    codes = encoded.indices.to_numpy().reshape(len(columns), -1)
    return encoded.dictionary.to_numpy(zero_copy_only=False), dict(zip(columns, codes, strict=True))


def _may_negate(layout: Layout, schema: Schema, width: int) -> list[int]:
    """The columns that are searched for NOT, since nothing else would read it there."""
    if schema.negations is None:
        return []
    taken = [at for role, at in layout.columns.items() if role not in _FREE_TEXT]
    return [column for column in range(layout.skip, width) if column not in taken]


def _negated_rows(layout: Layout, columns: dict[int, list[str]], count: int) -> Array:
    """The rows in which one of these columns says NOT. Such a column counts as used."""
    negated = np.zeros(count, bool)
    for column, cells in columns.items():
        if rows := find_negations(layout.heading(column), cells):
            negated[rows] = True
            layout.unused = [other for other in layout.unused if other != column]
            note = f"NOT in {layout.heading(column)} is read as a negation"
            if note not in layout.notes:
                layout.notes.append(note)
    return negated


def _read_flags(table: Table) -> None:
    """Mark the rows that a column of yes and no, such as `negated` or `linked`, declares false."""
    layout = table.layout
    for role, negating in ("negated", True), ("asserted", False):
        if role not in table.columns:
            continue
        cells, column = table.columns.pop(role), layout.columns[role]
        rows = negated_by_flag(cells, negating)
        if rows is not None and (cells != "").any():
            table.negated[rows] = True
            continue
        if rows is None and negating:
            _refuse_unclear_negations(table, cells, layout.heading(column))
        layout.unused.append(column)
        described = f", {role} = {layout.heading(column)}"
        table.summary.layout = table.summary.layout.replace(described, "")


def _refuse_unclear_negations(table: Table, cells: Array, heading: str) -> None:
    """A column with a heading such as `negated` may hold counts, but no other words."""
    for cell in pd.unique(cells):
        if negated_by_flag(objects([cell]), True) is None and not NUMBER.fullmatch(str(cell)):
            raise table.error(
                int((cells == cell).argmax()),
                f"{heading} seems to say whether a row is false, and {shorten(str(cell))!r} is "
                "neither yes nor no. Write yes or no there, or give the column another heading",
            )


def _as_numbers(cells: Array) -> Array:
    """The cells as floats, which take far less memory, or unchanged if some are not numbers."""
    pointed = (cell for cell in cells.ravel() if "." in cell)
    if "." in "".join(cells.ravel()) and all(map(WITH_DECIMAL[","].fullmatch, pointed)):
        return cells  # other rows may show that 1.200 is twelve hundred
    with suppress(ValueError):
        return cells.astype(float)
    with suppress(ValueError):
        numbers = ["nan" if cell.lower() in MISSING else cell for cell in cells.ravel()]
        return objects(numbers).astype(float).reshape(cells.shape)
    return cells


def _from_memory(source: Any, schema: Schema) -> Table:
    name = f"the table of {schema.role}"
    frame = _as_frame(source, schema, name)
    frame = frame[~(frame.isna() | (frame == "")).all(axis=1)]
    layout = Layout("\t", 1, [str(column) for column in frame.columns])
    if schema.negations == "mark" and isinstance(frame.columns, pd.RangeIndex):
        layout.header = None  # tuples of annotations are read as a file without a header is
    head = frame.iloc[:SAMPLE_ROWS, : 0 if schema.wide else None].astype(object)
    sample = head.where(head.notna(), "").map(str).to_numpy().tolist()
    assign_columns(layout, schema, sample, name)
    if max(layout.columns.values()) >= frame.shape[1]:
        raise InputError(f"each row of {name} needs {' and '.join(schema.required)}")
    for role, column in layout.columns.items():
        if not all(map(pd.api.types.is_hashable, frame.iloc[:SAMPLE_ROWS, column])):
            raise InputError(f"{name} has a collection for a {role}. Give one row for each {role}")
    exact = not isinstance(source, pd.DataFrame | pd.Series)  # a frame may come from a typed file
    columns = {
        role: _cleaned(frame.iloc[:, column], exact) for role, column in layout.columns.items()
    }
    if schema.wide:
        unwanted = [*range(layout.skip), *layout.columns.values()]
        columns["others"] = frame.iloc[:, np.delete(np.arange(frame.shape[1]), unwanted)].to_numpy()
    searched = {
        column: list(map(str, frame.iloc[:, column].tolist()))
        for column in _may_negate(layout, schema, frame.shape[1])
        if not pd.api.types.is_numeric_dtype(frame.dtypes.iloc[column])
    }
    negated = _negated_rows(layout, searched, len(frame))
    described = f"a table in memory: {layout.describe_roles()}"
    summary = InputSummary(schema.role, name, described, len(frame), notes=layout.notes)
    spare = {column: _cleaned(frame.iloc[:, column], exact) for column in layout.spare}
    return Table(name, columns, frame.index.to_numpy() + 1, summary, layout, negated, "row", spare)


def _as_frame(source: Any, schema: Schema, name: str) -> pd.DataFrame:
    """Make a DataFrame whose rows count from 0. An index of nodes becomes its first column."""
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
        width = max(map(len, items), default=0)
        rows = [item if len(item) == width else [*item, *[None] * width][:width] for item in items]
        frame = pd.DataFrame(rows, dtype=object)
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

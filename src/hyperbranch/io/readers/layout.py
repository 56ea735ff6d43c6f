"""Working out a table's separator, header and columns from its first lines."""

import re
from dataclasses import dataclass, field

from hyperbranch.data.summary import shorten
from hyperbranch.errors import InputError
from hyperbranch.io.readers.cells import NUMBER, SEPARATORS, guess_separator, split
from hyperbranch.io.readers.schemas import NUMBERED, Schema
from hyperbranch.io.readers.text import Text

_LONGEST_TITLE = 12
_SAMPLE = 200
_PREAMBLE = re.compile(r"\s*(#|%(\s|$|%)|sep=.$)")
_INDEX = re.compile(r"|Unnamed: ?\d+|index|\.\.\.1")

Line = tuple[int, str]


@dataclass
class Layout:
    separator: str
    start: int
    """The number of the first line that may be a row."""
    header: list[str] | None = None
    columns: dict[str, int] = field(default_factory=dict)
    skip: int = 0
    """1 where the first column only numbers the rows."""
    comments: bool = True
    """Whether a line that starts with # is a comment even if it looks like a row."""
    notes: list[str] = field(default_factory=list)

    def describe(self) -> str:
        names = [
            f"{role} = {repr(self.header[column]) if self.header else f'column {column + 1}'}"
            for role, column in self.columns.items()
        ]
        header = f"a header on line {self.start - 1}" if self.header else "no header"
        return f"a table with {SEPARATORS[self.separator]} and {header}: {', '.join(names)}"


def find_layout(text: Text, schema: Schema) -> Layout:
    lines = [(n, line) for n, line in enumerate(text.head, 1) if line.strip(' \t,;"')]
    rows = [line for line in lines if not _PREAMBLE.match(line[1])][:_SAMPLE]
    layout = _under_known_header(text, schema, lines, rows) or _by_first_row(schema, rows)
    sample = [_cells(line, layout.separator) for n, line in rows if n >= layout.start]
    if layout.header is not None:
        while (
            schema.wide
            and not layout.header[-1]
            and not any(any(row[len(layout.header) - 1 :]) for row in sample)
        ):
            layout.header.pop()  # a spreadsheet's empty columns are no features
        width = max(map(len, sample), default=0)
        if sample and all(len(row) == len(layout.header) + 1 and row[-1] for row in sample):
            layout.header = ["", *layout.header]  # R leaves its row names without a heading
        name_columns(layout, schema, text.name, width)
    else:
        _number_columns(layout, schema, sample, text.name)
    return layout


def name_columns(layout: Layout, schema: Schema, source: str, width: int) -> None:
    """Give each role its column: by name, or else the next that is free."""
    header = layout.header or []
    found = schema.recognise(header)
    for role, name in zip(schema.roles, schema.chosen, strict=False):
        if role not in found and name.isdecimal() and 0 < int(name) <= max(width, len(header)):
            found[role] = int(name) - 1
        elif role not in found:
            raise InputError(
                f"{source} has no column {name!r}. It has {shorten(', '.join(header))}"
            )
    free = [column for column in range(len(header)) if column not in found.values()]
    missing = [role for role in schema.required if role not in found]
    if free[:1] == [0] and _INDEX.fullmatch(header[0]):
        is_node = "node" in missing and (schema.wide or len(free) == len(missing))
        layout.skip = int(not is_node and len(free) > len(missing))
    free = free[layout.skip :]
    if len(free) < len(missing):
        raise InputError(
            f"{source} needs the columns {' and '.join(schema.required)}, and it has only "
            f"{shorten(', '.join(header))}"
        )
    if missing and schema.optional and not found and len(free) == len(missing) + 1:
        missing.append(schema.optional[0])
    found |= dict(zip(missing, free, strict=False))
    layout.columns = {role: found[role] for role in schema.roles if role in found}


def _under_known_header(
    text: Text, schema: Schema, lines: list[Line], rows: list[Line]
) -> Layout | None:
    last = rows[:_LONGEST_TITLE][-1][0] if rows else len(text.head)
    for number, line in lines:
        if number > last:
            break
        commented = line.lstrip().startswith("#")
        below = [row for n, row in rows if n > number]
        likely = guess_separator(below or [line], spaces=_needs_two(schema))
        for separator in dict.fromkeys([likely, *SEPARATORS]):
            header = _cells(line.lstrip().lstrip("#") if commented else line, separator)
            sample = [_cells(row, separator) for row in below]
            if _is_header(header, sample, schema, commented):
                above = [row for n, row in rows if n < number]
                if not _is_title(above, separator, len(header)):
                    break
                notes = [f"{shorten(above[0])!r} is taken for a title"] if above else []
                return Layout(separator, number + 1, header, comments=commented, notes=notes)
    return None


def _is_header(header: list[str], sample: list[list[str]], schema: Schema, commented: bool) -> bool:
    found = schema.recognise(header)
    if not set(schema.required) <= set(found) or (schema.chosen and schema.chosen[0].isdecimal()):
        return False
    widths = [len(row) for row in sample] or [len(header)]
    if commented and len(header) not in widths:
        return False
    if max(widths) < len(_trimmed(header)) and max(widths) <= max(found.values()):
        return False  # a title that happens to hold a column's name
    if len(schema.required) == 1 and max(widths) < len(_trimmed(header)):
        return False
    names = [header[found[role]] for role in schema.required]
    cells = (
        row[found[role]] for row in sample for role in schema.required if found[role] < len(row)
    )
    numbered = all(map(NUMBERED.fullmatch, names)) and not (commented or schema.chosen)
    return not (numbered and any(cell in names for cell in cells) and header not in sample)


def _is_title(above: list[str], separator: str, width: int) -> bool:
    """Several lines that are as wide as the header are rows, and then so is the header."""
    return len(above) < 2 or any(len(_trimmed(_cells(row, separator))) != width for row in above)


def _by_first_row(schema: Schema, rows: list[Line]) -> Layout:
    """The layout of a table whose header, if it has one, is not all known names."""
    if not rows:
        return Layout("\t", 1)
    separator = guess_separator([line for _, line in rows], spaces=_needs_two(schema))
    (number, line), rest = rows[0], [_cells(line, separator) for _, line in rows[1:]]
    first = _cells(line, separator)
    if _looks_like_header(first, rest, schema):
        note = f"line {number}, {shorten(line)!r}, is taken for a header"
        return Layout(separator, number + 1, first, comments=False, notes=[note])
    layout = Layout(separator, number)
    if _odd_columns(first, rest, r".*\d.*"):
        layout.notes.append(
            f"line {number}, {shorten(line)!r}, looks unlike the rest, and is read as a row. "
            f"If it is a header, name its columns {' and '.join(schema.required)}"
        )
    return layout


def _looks_like_header(first: list[str], rest: list[list[str]], schema: Schema) -> bool:
    if len(first) < len(schema.required) or not rest:
        return False
    if any(not name.isdecimal() for name in schema.chosen):
        return True
    if not first[0] and len(first) > 1 and all(first[1:]):
        return True  # pandas and R write an index under an empty heading
    counting = [str(number) for number in range(len(first))]
    seen = {cell for row in rest for cell in row}
    if first == counting and len(first) > 2 and schema.wide:
        return True
    if any(NUMBER.fullmatch(cell) for cell in first) or seen.issuperset(first):
        return False
    known = any(first[column] not in seen for column in schema.recognise(first).values())
    if known and not all(map(NUMBERED.fullmatch, first[:1] + rest[0][:1])):
        return True
    if first == [f"V{number + 1}" for number in range(len(first))] and seen.isdisjoint(first):
        return True
    if len(first) == 1 and len(rest) < _LONGEST_TITLE:
        return False  # a short list may well mix names and numbers
    odd = _odd_columns(first, rest, NUMBER.pattern)
    return len(odd) == len(first) or any(column >= len(schema.required) for column in odd)


def _odd_columns(first: list[str], rest: list[list[str]], pattern: str) -> list[int]:
    """The columns in which every cell but the first fits a pattern."""
    fits = re.compile(pattern).fullmatch
    return [
        column
        for column, cell in enumerate(first[:100])
        if rest and not fits(cell) and all(column < len(row) and fits(row[column]) for row in rest)
    ]


def _number_columns(layout: Layout, schema: Schema, sample: list[list[str]], source: str) -> None:
    width = max((len(_trimmed(row)) for row in sample), default=0)
    if schema.chosen:
        layout.header = [str(number + 1) for number in range(width)]
        name_columns(layout, schema, source, width)
        layout.header = None
        return
    roles = (*schema.required, *schema.optional[:1])
    firsts = [row[0] for row in sample if row]
    counts = any(firsts == [str(start + n) for n in range(len(firsts))] for start in (0, 1))
    if counts and schema.required[0] == "source" and width > 2:
        layout.skip = int(not all(NUMBER.fullmatch(row[2]) for row in sample if len(row) > 2))
        layout.skip &= not any(row[2].startswith("{") for row in sample if len(row) > 2)
        if not layout.skip and len(sample) > 4:
            layout.notes.append("column 1 counts the rows. If it is an index, add --columns 2,3")
    present = roles[: max(len(schema.required), width - layout.skip)]
    layout.columns = {role: column for column, role in enumerate(present, layout.skip)}
    if width > len(present) + layout.skip and not schema.wide and len(schema.required) > 1:
        layout.notes.append(f"the columns after column {len(present) + layout.skip} are not read")


def _needs_two(schema: Schema) -> bool:
    return schema.wide or len(schema.required) > 1


def _cells(line: str, separator: str) -> list[str]:
    try:
        return split(line, separator)
    except ValueError:  # reported with its line, if this separator wins
        return [line]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]

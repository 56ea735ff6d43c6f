"""Splitting a line into cells."""

import csv
import re

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", " ": "spaces"}
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")

_ATTRIBUTES = re.compile(r"(\S+) (\S+) (\{.*\})\s*")
_DECIMAL_COMMA = re.compile(r"[^\s,]+( +[^\s,]+)*( +-?\d+,\d+)+( +-?\d+)*")
_QUOTED = re.compile(r'"[^"]*"')


def split(line: str, separator: str) -> list[str]:
    """The cells, without their quotes and stray spaces. Raises ValueError for an open quote."""
    if separator == " " and "{" in line and (dumped := _ATTRIBUTES.fullmatch(line)):
        return list(dumped.groups())
    if '"' in line:
        return [cell.strip() for cell in _split_quoted(line, separator)]
    return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]


def guess_separator(lines: list[str], *, spaces: bool) -> str:
    """What parts the cells of most lines. Without `spaces`, a space is part of a name."""
    bare = [_QUOTED.sub("x", line.strip()) for line in lines]
    if any("\t" in line for line in bare):
        return "\t"
    if spaces and all(_ATTRIBUTES.fullmatch(line) for line in bare):
        return " "
    if spaces and all(_DECIMAL_COMMA.fullmatch(line) for line in bare if "," in line):
        return ";" if 2 * sum(";" in line for line in bare) >= len(bare) else " "
    enough = len(bare) / 2 if spaces else len(bare)
    found = (mark for mark in ";," if sum(mark in line for line in bare) >= enough)
    return next(found, " " if spaces else "\t")


def _split_quoted(line: str, separator: str) -> list[str]:
    if separator == "\t":
        line = "\t".join(cell.strip() for cell in line.split("\t"))
    elif separator == " ":
        line = line.strip().replace("\t", " ")
    strict = separator == "\t"
    reader = csv.reader([line, ""], delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        cells = next(reader)
    except csv.Error as error:
        if strict:  # most writers of tab-separated text quote nothing, so the quote is text
            return line.split("\t")
        raise ValueError(str(error)) from None
    if reader.line_num > 1:
        raise ValueError("a quote is not closed on this line. A cell cannot hold a line break")
    return cells

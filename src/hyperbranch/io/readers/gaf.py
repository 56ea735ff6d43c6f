"""The Gene Ontology's annotation file, versions 2.0 to 2.2."""

import numpy as np

from hyperbranch.data.annotations import Annotations
from hyperbranch.data.ids import objects
from hyperbranch.data.summary import InputSummary, counted
from hyperbranch.io.readers.dates import read_dates
from hyperbranch.io.readers.text import Text

_COLUMNS = {
    "id": 1, "symbol": 2, "qualifiers": 3, "term": 4, "evidence": 6, "description": 9,
    "synonyms": 10, "date": 13,
}  # fmt: skip
_FEWEST_FIELDS = 15
"""The last two of the 17 are optional, and editors trim the tabs before them."""


def is_gaf(text: Text) -> bool:
    first = next((line for line in text.head if line.strip() and line[0] != "!"), "").split("\t")
    by_shape = len(first) >= _FEWEST_FIELDS and first[8] in ("P", "F", "C")
    return text.suffix == ".gaf" or by_shape or any(h.startswith("!gaf-version") for h in text.head)


def says_not(qualifiers: object) -> bool:
    return "NOT" in str(qualifiers).upper().replace(" ", "").split("|")


def read_gaf(text: Text) -> Annotations:
    columns: dict[str, list[str]] = {name: [] for name in _COLUMNS}
    numbers, known = [], dict[str, str]()
    for number, line in text.lines():
        if not line.strip() or line.lstrip(' "').startswith("!"):
            continue
        fields = line.split("\t")
        if len(fields) < _FEWEST_FIELDS:
            found = counted(len(fields), "field")
            raise text.error(number, f"this line has {found}, and a GAF has 17, parted by tabs")
        for name, column in _COLUMNS.items():
            cell = fields[column].strip()
            columns[name].append(known.setdefault(cell, cell))
        if not (columns["id"][-1] and columns["term"][-1]):
            raise text.error(number, "the id in column 2 or the term in column 5 is missing")
        numbers.append(number)
    dates, notes = read_dates(objects(columns["date"]), lambda row: f"line {numbers[row]}")
    return Annotations(
        nodes=objects(columns["id"]),
        labels=objects(columns["term"]),
        negated=np.array(list(map(says_not, columns["qualifiers"])), bool),
        evidence=objects(list(map(str.upper, columns["evidence"]))),
        summary=InputSummary("annotations", text.name, "GAF", len(numbers), notes=notes),
        place=lambda row: f"line {numbers[row]}",
        symbols=objects(columns["symbol"]),
        synonyms=objects(columns["synonyms"]),
        dates=dates,
        descriptions=objects(columns["description"]),
    )

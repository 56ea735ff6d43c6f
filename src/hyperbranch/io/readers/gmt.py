"""Gene sets: on each line a name, a description and the members, separated by tabs."""

import numpy as np

from hyperbranch.data.annotations import Annotations
from hyperbranch.data.ids import objects
from hyperbranch.data.summary import InputSummary
from hyperbranch.io.readers.cells import split
from hyperbranch.io.readers.lookalikes import refuse_other_formats
from hyperbranch.io.readers.text import Text


def read_gmt(text: Text) -> Annotations:
    refuse_other_formats(text, "GMT")
    summary = InputSummary("annotations", text.name, "GMT, one row a member of a set")
    nodes: list[str] = []
    labels: list[str] = []
    numbers: list[int] = []
    for number, line in text.lines():
        if not line.strip():
            continue
        name, *others = split(line, "\t")
        if not (name and others):
            raise text.error(number, "a GMT line has a name, a description and members, with tabs")
        members = list(filter(None, others[1:]))
        if not members:
            summary.drop("a set without members", f"line {number}: {name}")
        summary.read += max(len(members), 1)
        nodes += members
        labels += [name] * len(members)
        numbers += [number] * len(members)
    negated = np.zeros(len(nodes), bool)
    summary.note_unused("column", ["2 (description)"], routine=True)
    return Annotations(objects(nodes), objects(labels), negated, None, summary, np.array(numbers))

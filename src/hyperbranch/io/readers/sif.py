"""Cytoscape's simple interaction format: a source, a type, and one or more targets."""

from hyperbranch.data.building import EdgeRows
from hyperbranch.data.ids import objects
from hyperbranch.data.summary import InputSummary
from hyperbranch.io.readers.text import Text


def read_sif(text: Text) -> EdgeRows:
    lines = [(number, line) for number, line in text.lines() if line.strip()]
    separator = "\t" if any("\t" in line for _, line in lines) else None
    sources, targets, numbers, lone = [], [], [], []
    for number, line in lines:
        source, *others = filter(None, map(str.strip, line.split(separator)))
        if len(others) == 1:
            raise text.error(number, "a SIF line has a source, a type and targets, or one name")
        lone.append(source)
        for target in others[1:]:
            sources.append(source)
            targets.append(target)
            numbers.append(number)
    layout = f"SIF with {'tabs' if separator else 'spaces'}, one row a target"
    summary = InputSummary("edges", text.name, layout, len(sources))
    ends = objects(sources), objects(targets)
    return EdgeRows(
        text.name, *ends, summary, lambda row: f"line {numbers[row]}", None, objects(lone)
    )

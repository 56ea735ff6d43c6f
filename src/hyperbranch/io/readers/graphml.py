"""GraphML, with or without its namespace. It is read as a stream, and entities are refused."""

from typing import Any
from xml.parsers import expat

import numpy as np
import pandas as pd

from hyperbranch.data.building import EdgeRows
from hyperbranch.data.ids import objects
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary
from hyperbranch.io.readers.text import Text


def read_graphml(text: Text) -> EdgeRows:
    found = _Elements(text)
    try:
        for _, line in text.lines():
            found.parser.Parse(line + "\n", False)
        found.parser.Parse("", True)
    except expat.ExpatError as error:
        raise text.error(
            error.lineno, f"this is not whole XML: {expat.ErrorString(error.code)}"
        ) from None
    summary = InputSummary("edges", text.name, "GraphML", len(found.lines))

    def weights() -> Array:
        cells = [(cell or found.default).strip() for cell in found.weights]
        return np.asarray(pd.to_numeric(objects(cells), errors="coerce"), float)

    return EdgeRows(
        text.name,
        objects(found.sources),
        objects(found.targets),
        summary,
        lambda row: f"line {found.lines[row]}",
        weights if found.weight_keys else None,
        objects(found.nodes),
        found.directed,
    )


class _Elements:
    def __init__(self, text: Text) -> None:
        self.text, self.directed, self.default = text, False, ""
        self.nodes: list[str] = []
        self.sources: list[str] = []
        self.targets: list[str] = []
        self.weights: list[str] = []
        self.lines: list[int] = []
        self.weight_keys: set[str] = set()
        self._open: list[str] = [""]
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = lambda _: self._open.pop()
        self.parser.CharacterDataHandler = self._characters
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, within = name.rpartition(" ")[2], self._open[-1]
        if not within and tag != "graphml":
            raise self._error(f"this XML is <{tag}>, and not GraphML")
        match within, tag:
            case "graphml", "key" if attributes.get("attr.name", "").lower() == "weight":
                if attributes.get("for", "all") in ("edge", "all"):
                    self.weight_keys.add(self._need(attributes, "id"))
                    tag = "weight key"
            case "weight key", "default":
                tag = "default weight"
            case _, "graph":
                self.directed |= attributes.get("edgedefault") == "directed"
            case "graph", "node":
                self.nodes.append(self._need(attributes, "id"))
            case "graph", "edge":
                self.sources.append(self._need(attributes, "source"))
                self.targets.append(self._need(attributes, "target"))
                self.weights.append("")
                self.lines.append(self.parser.CurrentLineNumber)
                tag = "open edge"
            case "graph", "hyperedge":
                raise self._error("a hyperedge has no place in a network. List its pairs as edges")
            case "open edge", "data" if attributes.get("key") in self.weight_keys:
                tag = "edge weight"
        self._open.append(tag)

    def _characters(self, text: str) -> None:
        if self._open[-1] == "edge weight":
            self.weights[-1] += text
        elif self._open[-1] == "default weight":
            self.default += text

    def _need(self, attributes: dict[str, str], name: str) -> str:
        if not attributes.get(name):
            raise self._error(f"this element has no {name}")
        return attributes[name]

    def _refuse_entity(self, *_: Any) -> None:
        raise self._error("XML entities are not expanded. Write the file without declaring any")

    def _error(self, problem: str) -> Exception:
        return self.text.error(self.parser.CurrentLineNumber, problem)

"""GraphML, with or without its namespace. It is read as a stream, and entities are refused."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NoReturn
from xml.parsers import expat

import numpy as np
import pandas as pd

from hyperbranch.data.building import EdgeRows
from hyperbranch.data.ends import Ends
from hyperbranch.data.ids import objects
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, listed
from hyperbranch.errors import InputError, option
from hyperbranch.io.readers.dates import read_times
from hyperbranch.io.readers.lookalikes import refuse_other_formats
from hyperbranch.io.readers.schemas import best_named, measure_of, negated_by_attributes
from hyperbranch.io.readers.text import Text

_NAME_ATTRIBUTES = ("name", "shared name", "label")
"""Attributes that name a node, best first: two of igraph and Cytoscape, and then Gephi's."""


def read_graphml(text: Text, weight: str | None, node_names: str | None) -> EdgeRows:
    """The file's first graph. `weight` names an edge attribute, and `node_names` a node's."""
    refuse_other_formats(text, "GraphML", "XML")
    document = _Document(text)
    nodes, edges = document.elements["node"], document.elements["edge"]
    summary = InputSummary("edges", text.name, "GraphML", len(document.lines))
    if document.other_graphs:
        summary.notes.append(
            f"only the first of {len(document.other_graphs) + 1} graphs is read, and not "
            f"{listed(document.other_graphs)}. Save each in a file of its own"
        )
    weight = edges.choose(weight, text.name) or best_named("weight", list(edges.defaults))
    negated, flags = negated_by_attributes(edges.defaults, edges.column, edges.count)
    ids, *ends = map(objects, (document.ids, *document.ends))
    if node_names is None:
        used, names = _names(nodes, ids, text.name)
    else:
        used, names = node_names, None
        if node_names != "id" or "id" in nodes.defaults:
            nodes.choose(node_names, text.name)
            renamed = _new_ids(ids, nodes.column(node_names), node_names, summary)
            ids, *ends = (objects([renamed.get(n, n) for n in each]) for each in (ids, *ends))
    for kind, name in ("weight", weight), ("id" if node_names else "name", used):
        summary.layout += f", {kind} = {name!r}" if name else ""
    kind_attribute = next((name for name in nodes.defaults if _holds_kinds(nodes, name)), None)
    relation, date = (best_named(role, list(edges.defaults)) for role in ("relation", "date"))
    read = (weight, relation, date, *flags)
    unread = (name for name in nodes.defaults if name not in (used, kind_attribute))
    summary.note_unused("node attribute", unread)
    summary.note_unused("edge attribute", (name for name in edges.defaults if name not in read))
    summary.note_unused("graph attribute", document.elements["graph"].defaults, routine=True)
    cells, lines = edges.column(weight or ""), document.lines
    advice = "Give its edges an attribute named weight"
    if edges.defaults:
        advice = (
            f"Its edges have the attributes {listed(edges.defaults)}. To take one of them, add "
            f"{option('columns', 'source,target,ATTRIBUTE')}"
        )
    rows = EdgeRows(
        text.name,
        Ends.of(*ends),
        summary,
        lambda row: f"line {lines[row]}",
        (lambda: np.asarray(pd.to_numeric(cells, errors="coerce"), float)) if weight else None,
        ids,
        document.directed,
        names=names,
        weight_advice=advice,
        symmetric=not document.directed,
        measure=measure_of(weight),
        has_unused=any(name not in read for name in edges.defaults),
        kinds=(ids, nodes.column(kind_attribute)) if kind_attribute else None,
        relations=edges.column(relation) if relation else None,
    )
    if date and date != weight:
        rows.times, notices = read_times(edges.column(date), rows.place)
        summary.notes += notices
    return rows.without(negated, "negated by an attribute")


def _holds_kinds(nodes: "_Elements", name: str) -> bool:
    """NetworkX calls a node's side `bipartite`, and igraph has a `type` of true or false."""
    return name in ("kind", "bipartite") or (
        name == "type" and set(nodes.column(name)) == {"true", "false"}
    )


@dataclass
class _Elements:
    """The attributes of the nodes or of the edges, by name. Several keys may share one name."""

    kind: str
    count: int = 0
    defaults: dict[str, str] = field(default_factory=dict)
    """The default of every declared attribute, or ""."""
    values: dict[str, dict[int, str]] = field(default_factory=dict)

    def column(self, name: str) -> Array:
        cells = np.full(self.count, self.defaults.get(name, ""), object)
        given = self.values.get(name, {})
        cells[list(given)] = list(given.values())
        return cells

    def choose(self, name: str | None, source: str) -> str | None:
        if name is not None and name not in self.defaults:
            raise InputError(
                f"the {self.kind}s of {source} have no attribute {name!r}. They have "
                f"{listed(self.defaults, 100) or 'none'}"
            )
        return name


def _names(nodes: _Elements, ids: Array, source: str) -> tuple[str | None, Array | None]:
    """The attribute that names the nodes, and the names unless they are just the ids."""
    by_lower_case = {name.lower(): name for name in reversed(nodes.defaults)}
    attribute = next((by_lower_case[n] for n in _NAME_ATTRIBUTES if n in by_lower_case), None)
    if attribute is None:
        return None, None
    names = nodes.column(attribute)
    names[names == ids] = ""
    given = names[names != ""]
    clashes = np.flatnonzero(pd.Series(names).isin(ids))
    if attribute.lower() == "label" and (len(clashes) or len(set(given)) < len(given)):
        return None, None  # these labels are classes
    for node in clashes[:1]:
        raise InputError(
            f"in {source}, the node {ids[node]!r} has the {attribute} {names[node]!r}, which is "
            "another node's id, so other files could mean either. To go by the names, add "
            f"{option('node_names', attribute)}. To go by the ids, add "
            f"{option('node_names', 'id')}"
        )
    return attribute, names if len(given) else None


def _new_ids(ids: Array, names: Array, attribute: str, summary: InputSummary) -> dict[str, str]:
    renamed = {old: name or old for old, name in zip(ids, names, strict=True)}
    if shared := [name for name, count in Counter(renamed.values()).items() if count > 1]:
        raise InputError(
            f"in {summary.source}, several nodes have the {attribute} {listed(shared)}, so it "
            "cannot serve as their id. Make those differ, or choose another attribute"
        )
    if len(unnamed := ids[names == ""]):
        summary.notes.append(f"nodes without a {attribute} keep their ids: {listed(unnamed)}")
    return renamed


class _Document:
    """The nodes, edges and attributes of the first graph, with the graphs nested in it."""

    def __init__(self, text: Text) -> None:
        self.ids: list[str] = []
        self.ends: tuple[list[str], list[str]] = [], []
        self.lines: list[int] = []
        self.elements = {kind: _Elements(kind) for kind in ("node", "edge", "graph")}
        self.directed = False
        self.other_graphs: list[str] = []
        self._text, self._graphs = text, 0
        self._names: dict[str, str] = {}
        """The attribute's name for each key."""
        self._key: tuple[str, list[_Elements]] = "", []
        self._open: list[tuple[str, int]] = [("", 0)]
        """The tag of each open element and, for a node or an edge, its number."""
        self._data, self._characters = "", list[str]()
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._characters.append
        self._parser.EntityDeclHandler = self._refuse_entity
        self._parser.buffer_text = True
        try:
            for line in text.unnumbered():
                self._parser.Parse(line + "\n", False)
            self._parser.Parse("", True)
        except expat.ExpatError as error:
            problem = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
            raise text.error(error.lineno, problem) from None

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, within, number = name.rpartition(" ")[2], self._open[-1][0], 0
        self._characters.clear()
        match within, tag:
            case "node" | "edge", "data":
                self._data = attributes.get("key", "")
            case "graph", "edge":
                self.ends[0].append(self._need(attributes, "source"))
                self.ends[1].append(self._need(attributes, "target"))
                self.directed |= attributes.get("directed") == "true"
                number = len(self.lines)
                self.lines.append(self._parser.CurrentLineNumber)
                self.elements[tag].count += 1
            case "graph", "node":
                number = len(self.ids)
                self.ids.append(self._need(attributes, "id"))
                self.elements[tag].count += 1
            case "graphml", "graph" if self._graphs:
                place = f"the graph on line {self._parser.CurrentLineNumber}"
                self.other_graphs.append(attributes.get("id") or place)
                tag = "unread"
            case "graphml" | "node" | "edge", "graph":
                self._graphs += 1
                self.directed |= attributes.get("edgedefault") == "directed"
            case "graphml", "key":
                self._declare(attributes)
            case "graph", "hyperedge":
                self._fail("a hyperedge has no place in a network. List its pairs as edges")
            case ("", "graphml") | ("key", "default"):
                pass
            case "", _:
                self._fail(f"this XML is <{tag}>, and not GraphML")
            case _:
                tag = "unread"
        self._open.append((tag, number))

    def _end(self, _: str) -> None:
        tag = self._open.pop()[0]
        if tag == "data" and (value := "".join(self._characters).strip()):
            kind, number = self._open[-1]
            elements, name = self.elements[kind], self._names.get(self._data, self._data)
            elements.defaults.setdefault(name, "")
            elements.values.setdefault(name, {})[number] = value
        elif tag == "default":
            name, owners = self._key
            for elements in owners:
                elements.defaults[name] = "".join(self._characters).strip()

    def _declare(self, attributes: dict[str, str]) -> None:
        key, domain = self._need(attributes, "id"), attributes.get("for", "all")
        name = self._names[key] = attributes.get("attr.name") or key
        kinds = ["node", "edge"] if domain == "all" else [domain]
        self._key = name, [self.elements.get(kind, self.elements["graph"]) for kind in kinds]
        for elements in self._key[1]:
            elements.defaults.setdefault(name, "")

    def _need(self, attributes: dict[str, str], name: str) -> str:
        return attributes.get(name) or self._fail(f"this element has no {name}")

    def _refuse_entity(self, *_: object) -> None:
        self._fail("XML entities are not expanded. Write the file without declaring any")

    def _fail(self, problem: str) -> NoReturn:
        raise self._text.error(self._parser.CurrentLineNumber, problem)

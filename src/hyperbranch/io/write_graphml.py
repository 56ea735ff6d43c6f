"""The network as GraphML, for Cytoscape and Gephi, with result tables as attributes."""

import os
import re
from typing import TextIO
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from hyperbranch.data.graph import Digraph, Graph
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.io.write import blocks, cells, open_text

_TYPES = {"f": "double", "i": "long", "u": "long"}
_ENTITIES = {'"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_IDENTITY = {"node": ("id",), "edge": ("source", "target")}


def write_graphml(
    graph: Graph | Digraph,
    path: str | os.PathLike[str],
    *,
    edges: pd.DataFrame | None = None,
    nodes: pd.DataFrame | None = None,
) -> None:
    """Write every node and edge, in the input's order.

    `nodes` has a `node` column. `edges` has `source` and `target`, with one row an edge in the
    order of `graph.listed`. Their other columns become attributes.
    """
    tables = {"node": _node_table(graph, nodes), "edge": _edge_table(graph, edges)}
    with open_text(path) as stream:
        stream.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        stream.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        for tag, table in tables.items():
            for name, key in _keys(tag, table).items():
                kind = _TYPES.get(table[name].dtype.kind, "string")
                stream.write(
                    f'<key id="{key}" for="{tag}" attr.name="{name}" attr.type="{kind}"/>\n'
                )
        direction = "directed" if isinstance(graph, Digraph) else "undirected"
        stream.write(f'<graph edgedefault="{direction}">\n')
        for tag, table in tables.items():
            _write_elements(tag, table, stream)
        stream.write("</graph>\n</graphml>\n")


def _node_table(graph: Graph | Digraph, results: pd.DataFrame | None) -> pd.DataFrame:
    shown = graph.shown
    # Cytoscape shows a node's `name`, and Gephi its `label`.
    table = pd.DataFrame({"id": graph.ids, "name": shown, "label": shown}, dtype=object)
    if results is None:
        return table
    results = results.astype({"node": object}).rename(columns={"node": "id"})
    return table.merge(results, how="left", on="id")


def _edge_table(graph: Graph | Digraph, results: pd.DataFrame | None) -> pd.DataFrame:
    ends, order = graph.listed()
    table = pd.DataFrame(graph.ids[ends], columns=["source", "target"], dtype=object)
    if graph.weights is not None:
        table["weight"] = graph.weights[order]
    if results is None:
        return table
    results = results.drop(columns=["source", "target"]).reset_index(drop=True)
    return table.assign(**results)


def _keys(tag: str, table: pd.DataFrame) -> dict[str, str]:
    return {name: f"{tag}_{name}" for name in table.columns if name not in _IDENTITY[tag]}


def _write_elements(tag: str, table: pd.DataFrame, stream: TextIO) -> None:
    for block in blocks(table):
        parts: list[Array | str] = [f"<{tag}"]
        parts += [f' {name}="' + cells(block[name], _spell) + '"' for name in _IDENTITY[tag]]
        parts.append(">")
        for name, key in _keys(tag, table).items():
            texts = cells(block[name], _spell)
            parts.append(np.where(texts == "", "", f'<data key="{key}">' + texts + "</data>"))
        parts.append(f"</{tag}>\n")
        stream.write("".join(np.column_stack(np.broadcast_arrays(*parts)).ravel()))


def _spell(text: str) -> str:
    if _NOT_XML.search(text):
        raise InputError(
            f"GraphML cannot hold the control character in {text!r}. Rename it, or write a .tsv"
        )
    return escape(text, _ENTITIES)

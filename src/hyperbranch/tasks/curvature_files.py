"""Curvature and communities as a file: a table, a GraphML network, or a page with a drawing."""

import os
from collections.abc import Callable, Sequence

import pandas as pd

from hyperbranch.data.graph import Digraph, Graph
from hyperbranch.data.summary import counted
from hyperbranch.io.atomic import format_suffix
from hyperbranch.io.outputs import TABLES
from hyperbranch.io.write import write_table
from hyperbranch.io.write_graphml import write_graphml
from hyperbranch.report.page import write_page
from hyperbranch.report.parts import Choice, Network, Part, Table, histogram

FORMATS = (*TABLES, ".graphml", ".html")
_HIGHLIGHTED = 10
"""So many of the strongest bridges, or the greatest changes, are drawn and named first."""
_MEANINGS = {
    "curvature": "Negative on a bridge, and positive within a cluster. A node has its edges' mean.",
    "against": "The curvature in the second network.",
    "difference": "The first network's curvature less the second's.",
    "incoming": "The mean over the edges that end at the node.",
    "outgoing": "The mean over the edges that start at the node.",
}


def write_results(
    path: str | os.PathLike[str],
    network: Graph | Digraph,
    table: pd.DataFrame,
    table_per: Callable[[str], pd.DataFrame],
    title: str,
    summary: Sequence[str],
) -> None:
    """Write `table`, or for a network or a page, both the table per "edge" and that per "node"."""
    suffix = format_suffix(path)
    if suffix == ".graphml":
        write_graphml(network, path, edges=table_per("edge"), nodes=table_per("node"))
    elif suffix == ".html":
        edges, nodes = table_per("edge"), table_per("node")
        if (network.shown != network.ids).any():
            nodes.insert(1, "name", network.shown)
        size = f"{counted(len(nodes), 'node')} and {counted(len(edges), 'edge')}."
        parts = _comparison(edges, nodes) if "against" in edges else _one_network(edges, nodes)
        write_page(path, title, [" ".join([size, *summary])], parts)
    else:
        write_table(table, path)


def _one_network(edges: pd.DataFrame, nodes: pd.DataFrame) -> list[Part]:
    bridges = edges.sort_values("curvature", kind="stable")
    focus = _ends(bridges[bridges["curvature"] < 0])
    caption = "Edges are coloured by curvature: bridges orange, and edges within clusters blue."
    drawing: Part = Network("The network", edges, nodes, "curvature", None, focus, caption)
    tables = [Table("Nodes", nodes.sort_values("curvature", kind="stable"), meanings=_MEANINGS)]
    if "community" in nodes:
        by_community = Network("The network", edges, nodes, group="community", focus=focus)
        drawing = Choice("colour", {"curvature": [drawing], "community": [by_community]})
        tables.insert(0, _communities(nodes))
    return [
        drawing,
        histogram("Edges by curvature", edges["curvature"].to_numpy(), "curvature"),
        Table("The strongest bridges", bridges, "The most negative edges come first.", _MEANINGS),
        *tables,
    ]


def _communities(nodes: pd.DataFrame) -> Table:
    members = nodes["name" if "name" in nodes else "node"].astype(str).groupby(nodes["community"])
    rows = {
        "size": members.size(),
        "mean curvature": nodes.groupby("community")["curvature"].mean(),
        "some members": members.agg(lambda names: ", ".join(names.iloc[:8])),
    }
    return Table("Communities", pd.DataFrame(rows).reset_index())


def _comparison(edges: pd.DataFrame, nodes: pd.DataFrame) -> list[Part]:
    shared, changed_nodes = (
        table.sort_values("difference", key=abs, ascending=False, kind="stable")
        for table in (edges.dropna(subset="difference"), nodes)
    )
    caption = (
        "Edges are coloured by the first network's curvature less the second's: orange where the "
        "first is lower, and blue where it is higher. An edge of one network alone is grey."
    )
    parts: list[Part] = [
        Network("Both networks", edges, nodes, "difference", None, _ends(shared), caption),
        histogram(
            "Shared edges by difference",
            shared["difference"].to_numpy(),
            "difference",
            signs=("lower in the first", "about equal", "higher in the first"),
        ),
        Table("The edges that differ most", shared, meanings=_MEANINGS),
        Table("The nodes that differ most", changed_nodes, meanings=_MEANINGS),
    ]
    for which, own, other in ("first", "curvature", "against"), ("second", "against", "curvature"):
        rows = edges.dropna(subset=own).sort_values(own, kind="stable")
        only = rows.loc[rows[other].isna(), ["source", "target", own]]
        parts.append(Table(f"The strongest bridges of the {which} network", rows.head(1000)))
        parts.append(Table(f"Edges only in the {which} network", only))
    return parts


def _ends(edges: pd.DataFrame) -> list[object]:
    return edges[["source", "target"]].head(_HIGHLIGHTED).to_numpy(object).ravel().tolist()

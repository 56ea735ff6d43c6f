"""A model's network as GraphML, with what the report would show of each node."""

import os
from typing import Any

import numpy as np

from hyperbranch.io.write_graphml import write_graphml
from hyperbranch.report.projection import flatten, to_disk
from hyperbranch.ricci.curvature import edge_curvature, node_curvature
from hyperbranch.tasks.curvature import edge_table, node_table
from hyperbranch.tasks.reporting.answers import node_classes


def write_network(estimator: Any, path: str | os.PathLike[str]) -> None:
    """`x` and `y` lie in the unit disk. A node with only branches stands at its first."""
    graph = estimator.fitted.problem.graph
    values = edge_curvature(graph, jobs=estimator.jobs)
    columns = {"curvature": node_curvature(graph, values)}
    if (classes := node_classes(estimator)) is not None:
        columns |= {"class": classes[0], "class_source": np.where(classes[1], "given", "predicted")}
    if (found := estimator.fitted.embedding()) is not None:
        embedding = found[1]
        vectors = embedding.roots if embedding.nodes is None else embedding.nodes
        if vectors is None:
            vectors = embedding.branches[embedding.branch_numbers == 0]
        flat = flatten(vectors.astype(float), estimator.seed % 2**32)
        columns["x"], columns["y"] = to_disk(flat, embedding.c).T
    write_graphml(
        graph, path, edges=edge_table(graph, curvature=values), nodes=node_table(graph, **columns)
    )

"""A fitted model as a page, as Plotly figures, or as a GraphML network."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hyperbranch.analysis.curvature import edge_table, node_table
from hyperbranch.data.problems import ClassProblem, Problem
from hyperbranch.io.atomic import check_writable, replacing
from hyperbranch.io.write_graphml import write_graphml
from hyperbranch.report.model_charts import charts_of_fit
from hyperbranch.report.model_contents import gather, node_classes
from hyperbranch.report.model_page import render_report
from hyperbranch.report.model_predictions import best_predictions
from hyperbranch.report.projection import flatten, to_disk
from hyperbranch.ricci.curvature import edge_curvature, node_curvature
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.runtime.progress import quietly
from hyperbranch.runtime.quotas import keeping_to
from hyperbranch.tasks.classes.holdout import class_probabilities
from hyperbranch.tasks.fitted import AnyFitted
from hyperbranch.tasks.plan import Lineup

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def write_report(
    path: str | os.PathLike[str],
    fitted: AnyFitted,
    lineup: Lineup,
    method: str,
    seed: int,
    jobs: int,
    examples: Sequence[Hashable] = (),
) -> pd.DataFrame:
    """Write the page, and return its table of the whole network's best predictions.

    `examples` are the ids of nodes that the page suggests. It opens on the first of them.
    """
    check_writable(Path(path))
    with keeping_to(jobs), limited_threads(jobs):
        contents = gather(fitted, seed, jobs, examples)
        predictions = best_predictions(contents, jobs)
        page = render_report(contents, predictions, lineup, method, seed)
    with replacing(path) as draft:
        draft.write_bytes(page)
    return predictions.best


def figures(fitted: AnyFitted, seed: int, jobs: int) -> "dict[str, Figure]":
    from hyperbranch.report.model_figures import chart_figure, plotly_figures

    if not isinstance(fitted.problem, Problem):
        return {name: chart_figure(chart) for name, chart in charts_of_fit(fitted).items()}
    with limited_threads(jobs), quietly():
        return plotly_figures(gather(fitted, seed, jobs))


def write_network(path: str | os.PathLike[str], fitted: AnyFitted, seed: int, jobs: int) -> None:
    """Write GraphML with each node's curvature, its class, and its place `x y` in the unit disk.

    A node that has branches and no other point is placed at its first branch.
    """
    problem: Problem = fitted.problem
    graph = problem.graph
    values = edge_curvature(graph, jobs=jobs)
    columns = {"curvature": node_curvature(graph, values)}
    if isinstance(problem, ClassProblem):
        probabilities = class_probabilities(fitted, np.arange(graph.n_nodes))
        classes, given = node_classes(problem, probabilities)
        columns["class"] = np.array(list(map(str, problem.names)), object)[classes]
        columns["class_source"] = np.where(given, "given", "predicted")
    if (found := fitted.embedding()) is not None:
        embedding = found[1]
        vectors = embedding.roots if embedding.nodes is None else embedding.nodes
        if vectors is None:
            assert embedding.branches is not None
            vectors = embedding.branches[embedding.branch_numbers == 0]
        flat = flatten(vectors.astype(float), seed % 2**32)
        columns["x"], columns["y"] = to_disk(flat, embedding.c).T
    write_graphml(
        graph, path, edges=edge_table(graph, curvature=values), nodes=node_table(graph, **columns)
    )

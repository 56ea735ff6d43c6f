"""From a fitted estimator to the plain tables of a report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from hyperbranch.data.graph import Graph
from hyperbranch.data.ids import find, objects
from hyperbranch.data.stored import Array
from hyperbranch.report.contents import Contents, Overview
from hyperbranch.ricci.curvature import node_curvature
from hyperbranch.tasks.inspection import summarise
from hyperbranch.tasks.reporting import answers, edges, labels, points
from hyperbranch.tasks.shape import sampled_curvature

_EXAMPLES = 5


def gather(estimator: Any, most: int, suggested: Sequence[Any]) -> Contents:
    """No more than `most` nodes come with their details."""
    problem, rng = estimator.fitted.problem, np.random.default_rng(estimator.seed)
    graph, classes = problem.graph, answers.node_classes(estimator)
    values = sampled_curvature(graph, rng, estimator.jobs)
    curvature, means = edges.extremes(graph, values), node_curvature(graph, values)
    groups = points.choose_groups(problem, classes, means)
    examples = (
        find(objects(suggested), graph.ids) if suggested else _examples(problem, groups.labels)
    )
    detailed = np.sort(pd.unique(np.concatenate([examples, rng.permutation(graph.n_nodes)]))[:most])
    space = points.space_of(
        estimator, groups, np.union1d(detailed, rng.permutation(graph.n_nodes)[:6_000])
    )
    predictions, candidates = answers.predictions(estimator, detailed)
    neighbours = edges.neighbourhoods(estimator, detailed, values)

    mentioned = [
        detailed,
        neighbours["neighbour"],
        predictions.get("target", []),
        candidates["node"],
    ]
    mentioned += [
        *curvature.clusters["members"],
        curvature.bridges["source"],
        curvature.bridges["target"],
    ]
    mentioned += [] if space is None else [space.points.query("node >= 0")["node"]]
    nodes = _nodes(
        graph, np.unique(np.concatenate(mentioned)).astype(int), means, classes, detailed
    )
    notes = []
    if len(detailed) < graph.n_nodes:
        notes.append(
            f"Predictions and neighbours are included for a random sample of {len(detailed):,} of "
            f"the {graph.n_nodes:,} nodes, and search finds {len(nodes):,}. "
            "`hyperbranch predict` has them all."
        )
    if len(curvature.values) < graph.n_edges:
        notes.append(
            f"Curvature is of a random sample of {len(curvature.values):,} of the "
            f"{graph.n_edges:,} edges."
        )
    terms, taxonomy = labels.label_tables(problem, predictions.get("label", []))
    known = labels.known_table(problem, detailed, space)
    if len(known) and len(known) < problem.direct[detailed].nnz:
        notes.append(f"A node shows at most {labels.MOST_KNOWN} of its known labels.")
    if estimator.task == "labels" and len(terms) > answers.MOST_LABELS:
        notes.append(f"Only the {answers.MOST_LABELS:,} commonest labels show their best nodes.")
    return Contents(
        _overview(estimator), groups, nodes, terms, taxonomy, known, predictions, candidates,
        neighbours, space, curvature, examples.tolist(), notes, estimator.seed % 2**32,
    )  # fmt: skip


def _overview(estimator: Any) -> Overview:
    fitted = estimator.fitted
    summary = summarise(fitted.problem).as_dict()
    names = ("nodes", "edges", "features", "classes", "labels", "annotations")
    return Overview(
        task=estimator.task,
        method=estimator.method,
        choice=fitted.choice,
        counts={name: summary[name] for name in names if name in summary},
        inputs=summary["inputs"],
        scores=fitted.scores,
        held_out=fitted.held_out,
        config=tomli_w.dumps(fitted.config),
        curves={m.method: m.model.curves() for m in fitted.members if m.model.curves()},
        reliability=fitted.reliability,
    )


def _examples(problem: Any, label_groups: Array) -> Array:
    """Nodes whose labels fall in several groups, and whose neighbourhood fits in a picture."""
    degrees, variety = problem.graph.degrees, np.zeros(problem.graph.n_nodes)
    if getattr(problem, "direct", None) is not None:
        nodes, terms = problem.direct.nonzero()
        variety = (
            pd.Series(label_groups[terms])
            .groupby(nodes)
            .nunique()
            .reindex(range(len(degrees)), fill_value=0)
        )
    return np.lexsort((np.abs(degrees - 8), -np.minimum(variety, 3)))[:_EXAMPLES]


def _nodes(
    graph: Graph, nodes: Array, curvature: Array, classes: Array | None, detailed: Array
) -> pd.DataFrame:
    columns = {
        "id": list(map(str, graph.ids[nodes])),
        "name": "" if graph.names is None else graph.names[nodes],
        "degree": graph.degrees[nodes],
        "curvature": curvature[nodes],
        "class": "" if classes is None else np.where(classes[1, nodes], classes[0, nodes], ""),
        "detailed": np.isin(nodes, detailed),
    }
    return pd.DataFrame(columns, index=nodes)

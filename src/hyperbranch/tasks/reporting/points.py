"""The points of a report's map, and the groups that colour them."""

from typing import Any

import numpy as np
import pandas as pd

from hyperbranch.data.stored import Array
from hyperbranch.metrics.classes import FLAT
from hyperbranch.report.contents import OTHER, Groups, Space
from hyperbranch.report.projection import nearest
from hyperbranch.report.style import PALETTE
from hyperbranch.tasks.reporting.labels import label_counts

_TOO_BROAD = 0.3
"""A label on more than this share of the annotated nodes gives way to its children."""


def choose_groups(problem: Any, classes: Array | None, curvature: Array) -> Groups:
    no_labels = np.empty(0, int)
    if classes is not None:
        names = pd.Series(classes[0]).value_counts().index[: len(PALETTE)]
        return Groups(
            "class, given or predicted",
            list(names),
            "other",
            names.get_indexer(classes[0]),
            no_labels,
        )
    if getattr(problem, "taxonomy", None) is not None:
        return _by_label(problem)
    signs = np.select([curvature > FLAT, curvature < -FLAT], [0, 1], OTHER)
    return Groups("curvature", ["cluster-like", "bridge-like"], "flat", signs, no_labels)


def _by_label(problem: Any) -> Groups:
    taxonomy, counts = problem.taxonomy, label_counts(problem)
    child, parent = taxonomy.edges.T
    broad = counts > _TOO_BROAD * np.count_nonzero(np.diff(problem.direct.indptr))
    broad &= np.bincount(parent, counts[child], len(counts)) > 0
    under_narrow = np.bincount(child, ~broad[parent], len(counts)) > 0
    tops = np.flatnonzero(~broad & ~under_narrow & (counts > 0))
    tops = tops[np.argsort(-counts[tops], kind="stable")[: len(PALETTE)]]
    within = taxonomy.ancestors[:, tops].toarray()
    votes = problem.direct @ within
    nodes, labels = (np.where(rows.any(1), rows.argmax(1), OTHER) for rows in (votes, within))
    return Groups("top-level label", list(map(str, taxonomy.names[tops])), "other", nodes, labels)


def space_of(estimator: Any, groups: Groups, nodes: Array) -> Space | None:
    """The points of these nodes and of the labels in use, or None without an embedding."""
    if (found := estimator.fitted.embedding()) is None:
        return None
    method, embedding = found
    used = np.flatnonzero(label_counts(estimator.fitted.problem))
    if embedding.branches is None:
        single = embedding.roots if embedding.nodes is None else embedding.nodes
        vectors, columns = single[nodes], {"node": nodes, "group": groups.nodes[nodes]}
    else:
        owners, kept = embedding.owners, np.isin(embedding.owners, nodes)
        vectors, numbers = embedding.branches[kept], embedding.branch_numbers[kept]
        near = used[nearest(vectors, embedding.labels[used], embedding.c, 1)[:, 0]]
        columns = {
            "node": owners[kept],
            "branch": numbers,
            "group": groups.labels[near],
            "near": near,
        }
    points = pd.DataFrame(columns)
    if embedding.labels is not None:
        points = pd.concat(
            [points, pd.DataFrame({"label": used, "group": groups.labels[used]})], ignore_index=True
        )
        vectors = np.vstack([vectors, embedding.labels[used]])
    points = (
        points.reindex(columns=["node", "label", "branch", "group", "near"]).fillna(-1).astype(int)
    )
    return Space(method, embedding.c, points, vectors.astype(np.float64))

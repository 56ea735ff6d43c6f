"""The labels that a report mentions, and the annotations of its nodes."""

from typing import Any

import numpy as np
import pandas as pd

from hyperbranch.data.stored import Array
from hyperbranch.report.contents import Space
from hyperbranch.report.projection import separation

MOST_KNOWN = 30


def label_counts(problem: Any) -> Array:
    """(labels,) the nodes that each applies to. Empty without a taxonomy."""
    if getattr(problem, "taxonomy", None) is None:
        return np.empty(0, int)
    return problem.taxonomy.close(problem.direct).sum(axis=0).astype(int)


def label_tables(problem: Any, predicted: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labels that are on some node or are predicted, and the taxonomy's edges among them."""
    counts = label_counts(problem)
    if not len(counts):
        return pd.DataFrame(columns=["id", "name", "count", "parent"]), pd.DataFrame(
            columns=["child", "parent"]
        )
    taxonomy = problem.taxonomy
    shown = np.union1d(
        np.flatnonzero(counts), taxonomy.ancestors[np.unique(predicted).astype(int)].indices
    )
    edges = pd.DataFrame(taxonomy.edges, columns=["child", "parent"])
    edges = edges[edges["child"].isin(shown)]
    columns = {
        "id": list(map(str, taxonomy.ids[shown])),
        "name": taxonomy.names[shown],
        "count": counts[shown],
        "parent": edges.groupby("child")["parent"].first().reindex(shown, fill_value=-1),
    }
    return pd.DataFrame(columns, index=shown), edges


def known_table(problem: Any, nodes: Array, space: Space | None) -> pd.DataFrame:
    if getattr(problem, "direct", None) is None:
        return pd.DataFrame(columns=["node", "label", "branch"])
    rows, labels = problem.direct[nodes].nonzero()
    known = pd.DataFrame({"node": nodes[rows], "label": labels}).groupby("node").head(MOST_KNOWN)
    if space is None or space.points["branch"].max() < 0:
        return known.assign(branch=-1)
    points = space.points.reset_index(names="point")
    pairs = known.merge(points.query("branch >= 0")[["node", "branch", "point"]])
    pairs = pairs.merge(points[["label", "point"]], on="label", suffixes=("", "_label"))
    first, second = (space.vectors[pairs[name]] for name in ("point", "point_label"))
    nearest = pairs.assign(gap=separation(first, second, space.c)).sort_values("gap")
    return known.merge(nearest.drop_duplicates(["node", "label"])[["node", "label", "branch"]])

"""A model's report: the verdict as HTML, and the data from which the script draws the rest."""

import numpy as np
import pandas as pd

from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.report import glossary, maps
from hyperbranch.report.charts import charts_of
from hyperbranch.report.contents import Contents, Predictions, shown_names
from hyperbranch.report.document import MAX_BYTES, Json, json_table, render, rounded
from hyperbranch.report.parts import Table, named

_MAX_NEIGHBOURS = 2_000_000
"""Of all detailed nodes together. More would not fit, and would make a selection slow."""
_MAX_BRIDGES = 200
_NAMED_MEMBERS = 12
_LEADING_COLUMNS = ("node_name", "node", "source_name", "source", "target_name", "target", "name")


def render_report(contents: Contents, predictions: Predictions) -> bytes:
    """The page, with details for as many nodes as fit in it."""
    views, drawn, notes = {}, pd.DataFrame({"node": []}), contents.notes
    if contents.space is not None:
        views = maps.lay_out(contents.space, contents.seed)
        drawn, sampled = maps.choose_drawn(contents, contents.space)
        notes = notes + sampled
    fixed = _fixed_data(contents, predictions)
    degrees = contents.nodes["degree"].to_numpy()[predictions.nodes]
    count = int(np.searchsorted(degrees.cumsum(), _MAX_NEIGHBOURS, side="right"))
    while True:
        data = fixed | _node_data(contents, predictions.rows, predictions.nodes[:count], drawn)
        data["map"] = _map_data(contents, views, drawn, data["nodes"]["index"])
        page = render(
            "report",
            data,
            title=f"The missing {contents.overview.task} of a network of "
            f"{len(contents.nodes):,} nodes",
            overview=contents.overview,
            glossary=glossary,
            notes=notes + _sampling_note(count, len(data["nodes"]["id"]), len(contents.nodes)),
        )
        if len(page) <= MAX_BYTES:
            return page
        if not count:
            raise InputError("this model's names alone would take its page past 15 MB")
        count = int(0.8 * count * MAX_BYTES / len(page))


def _sampling_note(detailed: int, searchable: int, n_nodes: int) -> list[str]:
    if detailed == n_nodes:
        return []
    return [
        f"Predictions and neighbours are included for {detailed:,} of the {n_nodes:,} nodes: those "
        f"with the best predictions, and a random sample. Search finds {searchable:,} nodes. "
        "`hyperbranch predict` has them all."
    ]


def _fixed_data(contents: Contents, predictions: Predictions) -> Json:
    """What the page holds however many nodes are detailed."""
    overview, groups = contents.overview, contents.groups
    leading = [*_LEADING_COLUMNS, "class", predictions.order_by, "probability", "support"]
    title = "The best new predictions"
    as_text = {name: "string" for name in ("class", "label") if name in predictions.best}
    best = Table(
        title, predictions.best.astype(as_text), predictions.caption, predictions.meanings, leading
    )
    labels, taxonomy = _labels_in_use(contents, predictions)
    return {
        "task": overview.task,
        "methods": [
            {"name": method.name, "simple": method.simple, "scores": method.scores}
            for method in overview.methods
        ],
        "measures": {
            each.measure: glossary.measure(each.measure).title for each in overview.against_rivals
        },
        "charts": {name: chart.to_json() for name, chart in charts_of(contents).items()},
        "best": best.to_json(len(predictions.best)),
        "orderBy": predictions.order_by,
        "meanings": predictions.meanings,
        "shape": [table.to_json(_MAX_BRIDGES) for table in _shape_tables(contents)],
        "classes": [{"id": name, "name": named("class", name)} for name in contents.classes],
        "labels": json_table(labels.reset_index(names="index")),
        "taxonomy": json_table(taxonomy),
        "groups": {"meaning": groups.meaning, "names": groups.names, "other": groups.other},
        "examples": contents.examples,
        "members": list(overview.members),
        "weightsMethod": contents.weights_method,
    }


def _labels_in_use(
    contents: Contents, predictions: Predictions
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labels that are on a node or predicted for one, with all above them, and their edges."""
    labels, edges = contents.labels, contents.taxonomy
    predicted = predictions.rows["item"] if contents.overview.task == "labels" else []
    used = (labels["size"] > 0) | labels.index.isin(predicted)
    while not used[parents := edges["parent"][used[edges["child"]].to_numpy()]].all():
        used[parents] = True
    return labels[used], edges[used[edges["child"]].to_numpy()]


def _bridges(contents: Contents) -> pd.DataFrame:
    return contents.edges.query("curvature < 0").nsmallest(_MAX_BRIDGES, "curvature")


def _shape_tables(contents: Contents) -> list[Table]:
    ids, names = contents.nodes["id"].to_numpy(), shown_names(contents.nodes).to_numpy()
    edges = _bridges(contents)
    bridges = edges.assign(source=ids[edges["source"]], target=ids[edges["target"]])
    if (contents.nodes["name"] != "").any():
        bridges["source_name"], bridges["target_name"] = names[edges[["source", "target"]]].T
    members = contents.clusters["members"]
    clusters = {
        "node": [ids[nodes[0]] for nodes in members],
        "members": [
            ", ".join(names[nodes[:_NAMED_MEMBERS]]) + ", …" * (len(nodes) > _NAMED_MEMBERS)
            for nodes in members
        ],
        "size": members.map(len),
        "curvature": contents.clusters["curvature"],
    }
    about_clusters = (
        "A cluster is three or more nodes that the most curved tenth of the edges holds together."
    )
    tables = [
        Table("The strongest bridges", bridges),
        Table("The tightest clusters", pd.DataFrame(clusters), about_clusters),
    ]
    return [table for table in tables if len(table.rows)]


def _node_data(
    contents: Contents, rows: pd.DataFrame, detailed: Array, drawn: pd.DataFrame
) -> Json:
    """The predictions and neighbourhoods of the detailed nodes, and every node that they name.

    The best rows of the network and of each label stay, also if their nodes are not detailed.
    """
    rows = rows.assign(of_node=rows["of_node"] & rows["node"].isin(detailed))
    rows = rows.query("of_node or of_label or of_network").drop(columns="of_network")
    # The evidence for a link needs the neighbours of both its ends.
    links = rows if contents.overview.task == "links" else rows.head(0)
    with_edges = np.union1d(detailed, links["item"][links["node"].isin(detailed)])
    ends = contents.edges[["source", "target"]].to_numpy()
    kept = np.isin(ends, with_edges).any(axis=1)
    mentioned = [
        with_edges,
        rows["node"],
        links["item"],
        contents.examples,
        ends[kept].ravel(),
        drawn.query("node >= 0")["node"],
        _bridges(contents)[["source", "target"]].to_numpy().ravel(),
        [members[0] for members in contents.clusters["members"]],
    ]
    nodes = contents.nodes.iloc[np.unique(np.concatenate(mentioned)).astype(int)]
    nodes = nodes.assign(detailed=nodes.index.isin(detailed)).round({"curvature": 3})
    annotations = contents.annotations
    return {
        "nodes": _json_flags(nodes.reset_index(names="index")),
        "edges": json_table(contents.edges[kept].round({"curvature": 2})),
        "weights": {
            source: [rounded(side, 5) for side in weights[kept].T]
            for source, weights in contents.weights.items()
        },
        "annotations": json_table(annotations[annotations["node"].isin(nodes.index)]),
        "predictions": _json_flags(rows),
    }


def _map_data(
    contents: Contents, views: dict[str, maps.View], drawn: pd.DataFrame, nodes: list[int]
) -> Json | None:
    if contents.space is None:
        return None
    points = contents.space.points
    points = points[points["node"].isin(nodes) | (points["label"] >= 0)]
    return {
        "method": contents.space.method,
        "points": _json_flags(points.assign(drawn=points.index.isin(drawn.index))),
        "views": [
            {
                "title": view.title,
                "x": rounded(view.places[points.index, 0]),
                "y": rounded(view.places[points.index, 1]),
                "curved": view.curved,
                "rings": view.rings,
                "caption": view.caption,
            }
            for view in views.values()
        ],
    }


def _json_flags(table: pd.DataFrame) -> Json:
    """A table whose true and false become 1 and 0."""
    return json_table(table.astype(dict.fromkeys(table.select_dtypes(bool), int)))

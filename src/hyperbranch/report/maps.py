"""The embedding in the plane: the Poincaré disk, and t-SNE as a second view."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hyperbranch.data.stored import Array
from hyperbranch.report import projection, style
from hyperbranch.report.contents import OTHER, Contents, Space, shown_names
from hyperbranch.report.style import literal, new_figure, plain

# Plotly draws this many points as SVG in about a second, on any machine and without WebGL.
_NODE_POINTS = 6_000
_LABEL_POINTS = 2_000
_GEODESIC_STEPS = 13
_FEWEST_FOR_TSNE = 8


@dataclass(frozen=True)
class View:
    """One way to lay all of a space's points in the unit disk."""

    title: str
    places: Array
    """(points, 2)."""
    curved: bool
    """Whether its straight lines are the disk's geodesics."""
    rings: dict[str, float]
    """The radius at which a few round distances from the origin lie."""
    caption: str


def lay_out(space: Space, seed: int) -> dict[str, View]:
    views = {"disk": _disk_view(space, seed)}
    if len(space.vectors) >= _FEWEST_FOR_TSNE:
        views["tsne"] = _tsne_view(space, seed)
    return views


def _disk_view(space: Space, seed: int) -> View:
    flat = projection.flatten(space.vectors, seed)
    dim = space.vectors.shape[1]
    caption = f"The {dim}-dimensional embedding of {space.method}, "
    caption += f"with c = {space.c:.3g}. " if space.c else "whose space is flat. "
    if dim <= 2:
        caption += "Nothing is projected, so every distance is kept."
    else:
        caption += "Each point keeps its distance from the origin, and only its angle is projected."
        caption += _survivors(space, flat, space.c, seed)
    places = projection.to_disk(flat, space.c)
    if not space.c:
        return View("Embedding", places, False, {}, caption)
    unit = 10 ** np.round(-np.log10(space.c) / 2)
    radii = {f"{unit * step:g}": np.tanh(np.sqrt(space.c) * unit * step / 2) for step in (1, 2, 3)}
    rings = {distance: float(radius) for distance, radius in radii.items() if radius < 0.97}
    return View("Poincaré disk", places, True, rings, caption)


def _tsne_view(space: Space, seed: int) -> View:
    places = projection.tsne(space.vectors, seed)
    caption = "t-SNE of the tangent vectors. It keeps neighbours, and no distances."
    if len(places) > projection.LANDMARKS:
        caption += (
            f" It is fitted to a sample of {projection.LANDMARKS:,} points, and the others sit by"
            " their nearest sampled ones."
        )
    return View("t-SNE", places, False, {}, caption + _survivors(space, places, 0, seed))


def _survivors(space: Space, drawn: Array, drawn_c: float, seed: int) -> str:
    share = projection.survival(space.vectors, space.c, drawn, drawn_c, seed)
    count = projection.neighbour_count(len(drawn))
    chance = 100 * count / (len(drawn) - 1)
    return (
        f" Of a point's {count} nearest neighbours, {share:.0%} are among its {count} nearest here;"
        f" chance would keep {chance:.2g}%."
    )


def choose_drawn(contents: Contents, space: Space) -> tuple[pd.DataFrame, list[str]]:
    """The points to draw, with their hover text, and a sentence on each kind that was sampled."""
    nodes, labels = space.points.query("node >= 0"), space.points.query("label >= 0")
    notes = []
    if len(nodes) > _NODE_POINTS:
        notes.append(
            f"The map draws a random {_NODE_POINTS:,} of {len(nodes):,} points of nodes. A node "
            "that you select is always drawn."
        )
        nodes = nodes.sample(_NODE_POINTS, random_state=contents.seed).sort_index()
    labels = labels.assign(count=contents.labels["count"].loc[labels["label"]].to_numpy())
    if len(labels) > _LABEL_POINTS:
        notes.append(f"The map draws the {_LABEL_POINTS:,} labels that have the most nodes.")
        labels = labels.nlargest(_LABEL_POINTS, "count")
    drawn = [
        nodes.assign(text=shown_names(contents.nodes).loc[nodes["node"]].to_numpy()),
        labels.assign(text=shown_names(contents.labels).loc[labels["label"]].to_numpy()),
    ]
    return pd.concat(drawn), notes


def map_figure(contents: Contents, drawn: pd.DataFrame, view: View) -> go.Figure:
    axis = {"visible": False, "range": [-1.03, 1.03]}
    figure = new_figure(
        view.title,
        xaxis=axis,
        yaxis={**axis, "scaleanchor": "x"},
        legend={"orientation": "v", "x": 1, "yanchor": "top", "itemsizing": "constant"},
        height=720,
    )
    nodes, labels = drawn.query("node >= 0"), drawn.query("label >= 0")
    if view.curved:
        _draw_rim(figure, view.rings)
    if len(labels):
        figure.add_trace(_taxonomy_trace(contents.taxonomy, labels, view))
    names = dict(enumerate(contents.groups.names)) | {OTHER: contents.groups.other}
    size = float(np.clip(220 / np.sqrt(len(nodes)), 3.5, 10))
    for group, points in nodes.groupby("group"):
        marker: dict[str, object] = {"size": size, "opacity": 0.45 if group == OTHER else 0.7}
        figure.add_trace(_points_trace(points, view, group, names[group], marker))
    for group, points in labels.groupby("group"):
        sizes = plain(4 + 9 * np.sqrt(points["count"] / max(labels["count"].max(), 1)), 1)
        marker = {"size": sizes, "symbol": "diamond", "line": {"color": "white", "width": 0.5}}
        trace = _points_trace(points, view, group, names[group], {**marker, "opacity": 0.95})
        figure.add_trace(trace.update(showlegend=group not in set(nodes["group"])))
    return figure


def _draw_rim(figure: go.Figure, rings: dict[str, float]) -> None:
    def circle(radius: float, **look: object) -> None:
        corners = {"x0": -radius, "y0": -radius, "x1": radius, "y1": radius}
        figure.add_shape(type="circle", layer="below", opacity=1, **corners, **look)

    circle(1, fillcolor="#F8FAFC", line={"color": style.MUTED, "width": 1.2})
    for distance, radius in rings.items():
        circle(radius, line={"color": "#D5DBE3", "width": 1, "dash": "dot"})
        font = {"size": 10, "color": style.MUTED}
        figure.add_annotation(x=0, y=-radius, text=distance, showarrow=False, font=font)


def _points_trace(
    points: pd.DataFrame, view: View, group: int, name: str, marker: dict[str, object]
) -> go.Scatter:
    x, y = view.places[points.index].T
    return go.Scatter(
        x=plain(x),
        y=plain(y),
        mode="markers",
        marker={"color": style.colour(group), **marker},
        name=literal(name),
        legendgroup=str(group),
        legendrank=len(style.PALETTE) if group == OTHER else group,
        text=[literal(text) for text in points["text"]],
        customdata=points.index.tolist(),
        hoverinfo="text",
    )


def _taxonomy_trace(taxonomy: pd.DataFrame, labels: pd.DataFrame, view: View) -> go.Scatter:
    rows = pd.Series(labels.index, index=labels["label"])
    edges = taxonomy[taxonomy.isin(rows.index.tolist()).all(axis=1)]
    starts, ends = (view.places[rows.loc[edges[end]]] for end in ("child", "parent"))
    if view.curved:
        lines = projection.geodesics(starts, ends, _GEODESIC_STEPS)
    else:
        lines = np.stack([starts, ends], axis=1)
    x, y = np.pad(lines, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan).reshape(-1, 2).T
    return go.Scatter(
        x=plain(x),
        y=plain(y),
        mode="lines",
        line={"color": style.MUTED, "width": 0.6, "shape": "spline"},
        opacity=float(np.clip(9 / np.sqrt(len(edges) + 1), 0.2, 0.7)),
        name="taxonomy",
        hoverinfo="skip",
    )

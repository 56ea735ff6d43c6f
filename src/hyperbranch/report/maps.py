"""The embedding in the plane: the Poincaré disk, and t-SNE as a second view."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hyperbranch.data.stored import Array
from hyperbranch.report import projection
from hyperbranch.report.contents import Contents, Space

MAX_NODE_POINTS = 6_000
_MAX_LABEL_POINTS = 2_000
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
    shape = "a sphere" if space.on_sphere else "flat"
    caption += f"with c = {space.c:.3g}. " if space.c else f"whose space is {shape}. "
    if dim <= 2:
        caption += "Nothing is projected, so every distance is kept."
    else:
        caption += "Each point keeps its distance from the origin, and only its angle is projected."
        caption += _kept_neighbours(space, flat, space.c, seed)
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
    return View("t-SNE", places, False, {}, caption + _kept_neighbours(space, places, 0, seed))


def _kept_neighbours(space: Space, drawn: Array, drawn_c: float, seed: int) -> str:
    share = projection.neighbour_recall(space.vectors, space.c, drawn, drawn_c, seed)
    count = projection.neighbour_count(len(drawn))
    chance = 100 * count / (len(drawn) - 1)
    return (
        f" Of a point's {count} nearest neighbours, {share:.0%} are among its {count} nearest here;"
        f" chance would keep {chance:.2g}%."
    )


def choose_drawn(contents: Contents, space: Space) -> tuple[pd.DataFrame, list[str]]:
    """The points to draw, and a sentence on each kind that was sampled."""
    nodes, labels = space.points.query("node >= 0"), space.points.query("label >= 0")
    notes = []
    if len(nodes) > MAX_NODE_POINTS:
        notes.append(
            f"The map draws a random {MAX_NODE_POINTS:,} of {len(nodes):,} points of nodes, "
            "and the node that you select."
        )
        nodes = nodes.sample(MAX_NODE_POINTS, random_state=contents.seed).sort_index()
    labels = labels.assign(size=contents.labels["size"].loc[labels["label"]].to_numpy())
    if len(labels) > _MAX_LABEL_POINTS:
        notes.append(f"The map draws the {_MAX_LABEL_POINTS:,} labels that have the most nodes.")
        labels = labels.nlargest(_MAX_LABEL_POINTS, "size")
    return pd.concat([nodes, labels]), notes

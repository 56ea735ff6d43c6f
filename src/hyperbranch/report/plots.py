"""Every figure that applies to a report's contents."""

from dataclasses import dataclass

import plotly.graph_objects as go

from hyperbranch.report import charts, maps
from hyperbranch.report.contents import Contents, shown_names


@dataclass(frozen=True)
class Plots:
    figures: dict[str, go.Figure]
    views: dict[str, maps.View]
    notes: list[str]
    """What the figures sampled."""


def draw(contents: Contents) -> Plots:
    overview = contents.overview
    figures = {
        f"training_{method}": charts.training_figure(method, curves)
        for method, curves in overview.curves.items()
    }
    if any(overview.reliability.get("count", [])):
        figures["calibration"] = charts.calibration_figure(overview.reliability)
    views: dict[str, maps.View] = {}
    notes: list[str] = []
    if contents.space is not None:
        views = maps.lay_out(contents.space, contents.seed)
        drawn, notes = maps.choose_drawn(contents, contents.space)
        figures |= {name: maps.map_figure(contents, drawn, view) for name, view in views.items()}
    if len(contents.curvature.values):
        figures["curvature"] = charts.curvature_figure(contents.curvature.values)
    return Plots(figures | _neighbourhoods(contents), views, notes)


def _neighbourhoods(contents: Contents) -> dict[str, go.Figure]:
    node, names = contents.examples[0], shown_names(contents.nodes)
    edges = contents.neighbours[contents.neighbours["node"] == node]
    edges = edges.assign(name=names.loc[edges["neighbour"]].to_numpy())
    most = edges[contents.weight_sources].to_numpy(float).max(initial=1e-9)
    return {
        f"weights_{source}": charts.neighbourhood_figure(edges, source, names[node], most)
        for source in contents.weight_sources
    }

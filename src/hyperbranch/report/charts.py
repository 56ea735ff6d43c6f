"""The small figures: training curves, calibration, curvature and a node's neighbourhood."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hyperbranch.data.stored import Array
from hyperbranch.report import style
from hyperbranch.report.style import literal, new_figure, plain

_CURVE_POINTS = 500
_BINS = 48
SPOKE = 16
"""The width in degrees of a neighbourhood's heaviest edge."""


def training_figure(method: str, curves: dict[str, list[float]]) -> go.Figure:
    """Losses against the left axis, and validation scores against the right."""
    figure = new_figure(f"Training of {method}", xaxis_title="epoch", showlegend=True)
    scores = [name for name in curves if "loss" not in name]
    both = 0 < len(scores) < len(curves)
    for name, values in curves.items():
        epochs = np.unique(np.linspace(0, len(values) - 1, _CURVE_POINTS).round().astype(int))
        figure.add_scatter(
            x=(epochs + 1).tolist(),
            y=plain(np.asarray(values)[epochs], 5),
            name=name.replace("_", " "),
            mode="lines" if len(values) > 10 else "lines+markers",
            line={"width": 2},
            yaxis="y2" if both and name in scores else "y",
        )
    figure.update_layout(yaxis_title="score" if len(scores) == len(curves) else "loss")
    if both:
        right = {"overlaying": "y", "side": "right", "showgrid": False, "tickmode": "auto"}
        figure.update_layout(yaxis2={"title": "score", **right})
    return figure


def calibration_figure(reliability: dict[str, list[float]]) -> go.Figure:
    bins = pd.DataFrame(reliability).query("count > 0")
    top = min(1.0, 1.1 * bins[["predicted", "observed"]].to_numpy().max()) or 1.0
    axis = {"range": [-0.04 * top, 1.04 * top]}
    figure = new_figure(
        "Calibration",
        xaxis={"title": "predicted probability", **axis},
        yaxis={"title": "share that was true", **axis},
    )
    figure.add_scatter(
        x=plain(bins["predicted"]),
        y=plain(bins["observed"]),
        text=[f"{count:,.0f}" for count in bins["count"]],
        name="held out",
        mode="lines+markers",
        marker={"size": plain(6 + 10 * np.sqrt(bins["count"] / bins["count"].max())), "opacity": 1},
        hovertemplate="%{text} cases: predicted %{x:.3f}, observed %{y:.3f}<extra></extra>",
    )
    dashes = {"color": style.GREY, "dash": "dot", "width": 1.5}
    figure.add_scatter(
        x=[0, 1], y=[0, 1], name="perfect", mode="lines", line=dashes, hoverinfo="skip"
    )
    return figure


def curvature_figure(values: Array) -> go.Figure:
    # One bin is centred on zero, so that flat edges are not counted with either sign.
    width = max(np.ptp(values), 0.5) / _BINS
    bins, counts = np.unique(np.round(values / width), return_counts=True)
    figure = new_figure(
        "Curvature of the edges",
        xaxis_title="Ollivier curvature",
        yaxis_title="edges",
        barmode="overlay",
        showlegend=True,
    )
    kinds = [("bridge-like", -1, style.NEGATIVE), ("flat", 0, style.GREY)]
    for name, sign, colour in [*kinds, ("cluster-like", 1, style.POSITIVE)]:
        own = np.sign(bins) == sign
        figure.add_bar(
            x=plain(bins[own] * width),
            y=counts[own].tolist(),
            width=0.88 * width,
            name=name,
            marker={"color": colour, "line": {"width": 0}},
            hovertemplate="%{y:,} edges near %{x:.2f}<extra></extra>",
        )
    return figure


def neighbourhood_figure(edges: pd.DataFrame, source: str, centre: str, most: float) -> go.Figure:
    """One node's edges as spokes, as wide as `source` weighs them and coloured by curvature.

    `edges` has the columns `name`, `kappa` and `source`. A weight of `most` gets the widest spoke.
    """
    angles = plain(360 * np.arange(len(edges)) / max(len(edges), 1))
    captions = [
        f"{literal(name)}<br><b>{weight:.3f}</b>"
        for name, weight in zip(edges["name"], edges[source], strict=True)
    ]
    scale = [[0, style.NEGATIVE], [0.5, "#C9CED6"], [1, style.POSITIVE]]
    figure = new_figure(
        f"Weights from {source}",
        showlegend=False,
        polar={
            "bgcolor": "white",
            "radialaxis": {"visible": False, "range": [0, 1.08]},
            "angularaxis": {
                "tickvals": angles,
                "ticktext": captions,
                "tickfont": {"size": 11, "color": style.INK},
                "ticks": "",
                "showgrid": False,
                "showline": False,
                "direction": "clockwise",
            },
        },
    )
    figure.add_barpolar(
        r=[1] * len(edges),
        theta=angles,
        width=plain(np.maximum(SPOKE * edges[source] / most, 0.5)),
        marker={"color": plain(edges["kappa"]), "colorscale": scale, "cmin": -0.5, "cmax": 0.5},
        hovertext=captions,
        hovertemplate="%{hovertext}<br>curvature %{marker.color:.3f}<extra></extra>",
    )
    figure.add_scatterpolar(
        r=[0],
        theta=[0],
        mode="markers",
        marker={"size": 16, "color": style.INK, "line": {"color": "white", "width": 2}},
        hovertext=[literal(centre)],
        hoverinfo="text",
    )
    return figure

"""The look that all the figures share."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from hyperbranch.data.stored import Array
from hyperbranch.report.contents import OTHER

PALETTE = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#222222", "#D9CB1E"]
"""Okabe and Ito's colours, which colour-blind readers can tell apart. The yellow is darkened."""
GREY = "#A9B0BA"
INK = "#1D2633"
MUTED = "#5B6675"
RULE = "#E3E7EC"
NEGATIVE, POSITIVE = PALETTE[1], PALETTE[0]
FONT = 'Inter, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif'

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;"})
_AXIS = {
    "gridcolor": RULE,
    "linecolor": GREY,
    "zeroline": False,
    "automargin": True,
    "title": {"standoff": 8, "font": {"size": 12}},
}


def new_figure(title: str, **layout: Any) -> go.Figure:
    template = go.layout.Template(
        layout={
            "font": {"family": FONT, "size": 12, "color": MUTED},
            "title": {"font": {"size": 16, "color": INK}},
            "paper_bgcolor": "white",
            "plot_bgcolor": "white",
            "colorway": PALETTE,
            "hovermode": "closest",
            "hoverlabel": {"bgcolor": "white", "bordercolor": GREY, "font": {"color": INK}},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
            "xaxis": _AXIS,
            "yaxis": _AXIS,
        }
    )
    return go.Figure(layout={"template": template, "title": {"text": title}, **layout})


def colour(group: int) -> str:
    return GREY if group == OTHER else PALETTE[group]


def literal(text: object) -> str:
    """Text that Plotly shows as typed. It would read tags as markup, and $…$ as mathematics."""
    return str(text).translate(_ENTITIES)


def plain(values: Array, decimals: int = 4) -> list[Any]:
    """Numbers as a list, with None for NaN. Plotly would write an array in base64."""
    rounded = np.asarray(values, np.float64).round(decimals)
    return np.where(np.isfinite(rounded), rounded.astype(object), np.array(None)).tolist()

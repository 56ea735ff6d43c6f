"""The one HTML page. Users' text reaches it only through the template's escaping, or as JSON."""

from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from hyperbranch.report import charts, style
from hyperbranch.report.contents import Contents, shown_names
from hyperbranch.report.plots import Plots

_MEANINGS = {
    "accuracy": "the share of nodes whose class is right",
    "macro_f1": "the mean F1 over the classes",
    "auroc": "the chance that a true link outranks a non-link",
    "ap": "the average precision of the ranked pairs",
    "mrr": "the mean of 1/rank of a hidden label",
    "hits@10": "the share of hidden labels in their node's top 10",
    "fmax": "the best F-measure for nodes with no known label",
}


def render(contents: Contents, plots: Plots) -> str:
    templates = Environment(
        loader=PackageLoader("hyperbranch.report", "assets/old"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.filters["count"] = "{:,}".format
    assets, scores = files("hyperbranch.report") / "assets/old", contents.overview.scores
    metrics = list(next(iter(scores.values()), {}))
    return templates.get_template("page.html").render(
        contents=contents,
        overview=contents.overview,
        plots=plots,
        names=shown_names(contents.nodes),
        metrics={name: _MEANINGS[name] for name in metrics},
        best={name: max(round(row[name], 3) for row in scores.values()) for name in metrics},
        data=_data(contents, plots),
        plotly=get_plotlyjs(),
        css=(assets / "page.css").read_text("utf-8"),
        script=(assets / "page.js").read_text("utf-8"),
    )


def _data(contents: Contents, plots: Plots) -> dict[str, Any]:
    tables = {
        "nodes": contents.nodes.reset_index(names="node"),
        "labels": contents.labels.reset_index(names="label"),
        "known": contents.known,
        "predictions": contents.predictions,
        "candidates": contents.candidates,
        "neighbours": contents.neighbours,
        "points": pd.DataFrame() if contents.space is None else contents.space.points,
    }
    views = {
        name: {
            "x": style.plain(view.places[:, 0], 3),
            "y": style.plain(view.places[:, 1], 3),
            "curved": view.curved,
            "caption": view.caption,
        }
        for name, view in plots.views.items()
    }
    return {
        "tables": {
            name: {key: _column(table[key]) for key in table} for name, table in tables.items()
        },
        "figures": {name: figure.to_plotly_json() for name, figure in plots.figures.items()},
        "views": views,
        "sources": contents.weight_sources,
        "spoke": charts.SPOKE,
        "palette": style.PALETTE,
        "grey": style.GREY,
        "first": contents.examples[0],
    }


def _column(values: pd.Series) -> list[Any]:
    return style.plain(values.to_numpy(), 3) if values.dtype.kind == "f" else values.tolist()

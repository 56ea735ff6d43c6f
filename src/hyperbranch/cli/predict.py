"""`hyperbranch predict`."""

from inspect import signature
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.inputs import top_from
from hyperbranch.cli.outputs import check_output
from hyperbranch.errors import InputError


def _file(text: str) -> Any:
    return Option(metavar="FILE", help=text)


def predict(
    context: Context,
    model: o.ModelFile,
    nodes: Annotated[Path | None, _file("The nodes to predict for. By default, all.")] = None,
    labels: Annotated[Path | None, _file("Labels, to find the best new nodes for.")] = None,
    pairs: Annotated[Path | None, _file("Pairs of nodes, to score as links.")] = None,
    new_edges: Annotated[Path | None, _file("Edges of new nodes, to predict for those.")] = None,
    new_features: Annotated[Path | None, _file("The features of those new nodes.")] = None,
    top: Annotated[
        str | None,
        Option(metavar="N|all", help="Rows for each.", show_default="1 class, 10 links or labels"),
    ] = None,
    best: Annotated[
        int | None, Option(metavar="N", help="One ranking of the N likeliest new results.")
    ] = None,
    min_probability: Annotated[
        float | None, Option(metavar="P", help="Only the rows that are at least this likely.")
    ] = None,
    max_size: Annotated[
        int | None, Option(metavar="N", help="Only the labels that at most N nodes have.")
    ] = None,
    unrecorded: Annotated[
        bool, Option("--unrecorded", help="Only the labels that the input holds under no evidence.")
    ] = False,
    prior: Annotated[
        float | None,
        Option(metavar="S", help="The share of --pairs that are links.", show_default="0.5"),
    ] = None,
    skip_unknown: Annotated[
        bool,
        Option("--skip-unknown", help="Go on without names that match nothing, and list them."),
    ] = False,
    by: Annotated[
        Literal["score", "probability"] | None, Option(help="What ranks the labels.")
    ] = None,
    layout: Annotated[
        Literal["table", "cafa"], Option("--format", help="cafa is CAFA's submission table.")
    ] = "table",
    jobs: o.Jobs = None,
    output: o.Output = None,
) -> None:
    """Rank a model's missing classes, links or labels."""
    from hyperbranch.io.write import write_table
    from hyperbranch.io.write_cafa import write_cafa

    check_output(context)
    given = {
        "labels": labels,
        "pairs": pairs,
        "new_edges": new_edges,
        "top": top_from(top),
        "new_features": new_features,
        "best": best,
        "min_probability": min_probability,
        "max_size": max_size,
        "unrecorded": unrecorded or None,
        "prior": prior,
        "skip_unknown": skip_unknown or None,
        "by": by,
    }
    asked = {name: value for name, value in given.items() if value is not None}
    estimator = hb.load(model, jobs=jobs)
    for name in asked.keys() - signature(estimator.predict).parameters:
        flag = name.replace("_", "-")
        raise InputError(f"{model} predicts {estimator.task}, and --{flag} does not apply to those")
    if pairs is not None and top is not None:
        raise InputError("--pairs scores every pair given, so --top does not apply")
    if best is not None and top is not None and estimator.task != "classes":
        raise InputError("--best gives one ranking, and --top one for each node. Leave one out")
    if layout == "cafa":
        if estimator.task != "labels":
            raise InputError(f"{model} predicts {estimator.task}, and CAFA's table holds labels")
        asked.setdefault("by", "probability")
    table = estimator.predict(nodes, **asked)
    (write_cafa if layout == "cafa" else write_table)(table, output)

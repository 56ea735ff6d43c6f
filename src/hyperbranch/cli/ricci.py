"""`hyperbranch curvature` and `hyperbranch communities`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Context, Option

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.inputs import graph_from
from hyperbranch.cli.outputs import TABLES, check_output

if TYPE_CHECKING:
    import pandas as pd

Alpha = Annotated[float, Option(help="The mass that stays on a node.")]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="A table, the network as .graphml, or a page with a drawing as .html.",
    ),
]


def curvature(
    context: Context,
    edges: o.Edges,
    method: Annotated[
        Literal["ollivier", "lin-lu-yau", "sinkhorn", "jaccard", "forman", "balanced-forman"],
        Option(help="ollivier is exact."),
    ] = "ollivier",
    alpha: Alpha = 0.5,
    per: Annotated[Literal["edge", "node"], Option(help="A node has its edges' mean.")] = "edge",
    directed: Annotated[
        bool, Option("--directed", help="Each edge runs from its source to its target.")
    ] = False,
    against: Annotated[
        Path | None,
        Option(metavar="EDGES", help="A second network to compare with, read like the first."),
    ] = None,
    nodes: o.Nodes = None,
    columns: o.Columns = None,
    node_names: o.NodeNames = None,
    taxon: o.Taxon = None,
    weights: o.Weights = "ignore",
    min_weight: o.MinWeight = None,
    absolute_weights: o.AbsoluteWeights = False,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    output: Output = None,
) -> None:
    """Compute Ricci curvature: negative on bridges, and positive within clusters."""
    _run(hb.curvature, context)


def communities(
    context: Context,
    edges: o.Edges,
    method: Annotated[
        Literal["ollivier", "sinkhorn"], Option(help="The curvature that drives the flow.")
    ] = "ollivier",
    alpha: Alpha = 0.5,
    steps: Annotated[int, Option(min=0, help="The steps of the flow.")] = 20,
    step_size: Annotated[float, Option(help="How far a step follows curvature.")] = 0.5,
    nodes: o.Nodes = None,
    columns: o.Columns = None,
    node_names: o.NodeNames = None,
    taxon: o.Taxon = None,
    weights: o.Weights = "ignore",
    min_weight: o.MinWeight = None,
    absolute_weights: o.AbsoluteWeights = False,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    output: Output = None,
) -> None:
    """Find communities by Ricci flow, with the cut that has the best modularity."""
    graph = _read(context, output)
    options: dict[str, Any] = {"steps": steps, "step_size": step_size, "cluster": cluster}
    _write(graph, hb.communities(graph, method=method, alpha=alpha, jobs=jobs, **options), output)


def _run(function: Callable[..., "pd.DataFrame"], context: Context) -> None:
    """Call the function with the options that were given, which are its keywords."""
    from hyperbranch.io.write import write_table

    check_output(context, (*TABLES, ".graphml", ".html"))
    options = {name: value for name, value in context.params.items() if value is not None}
    table = function(options.pop("edges"), **options)
    if "output" not in options:
        write_table(table, None)


def _read(context: Context, output: Path | None) -> "hb.Graph":
    check_output(context, (*TABLES, ".graphml"))
    return graph_from(context.params)


def _write(graph: "hb.Graph", table: Any, output: Path | None) -> None:
    from hyperbranch.io.write import format_suffix, write_table
    from hyperbranch.io.write_graphml import write_graphml

    if output is None or format_suffix(output) != ".graphml":
        write_table(table, output)
    elif "node" not in table:
        write_graphml(graph, output, edges=table)
    elif "curvature" in table:
        write_graphml(graph, output, nodes=table)
    else:
        write_graphml(graph, output, nodes=table, edges=hb.curvature(graph))

"""`hyperbranch curvature` and `hyperbranch communities`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.inputs import graph_from
from hyperbranch.io.atomic import check_writable

Alpha = Annotated[float, Option(help="The mass that stays on a node.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="A table, or the network as .graphml."),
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
    nodes: o.Nodes = None,
    columns: o.Columns = None,
    node_names: o.NodeNames = None,
    taxon: o.Taxon = None,
    weights: o.Weights = "ignore",
    min_weight: o.MinWeight = None,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    output: Output = None,
) -> None:
    """Compute Ricci curvature: negative on bridges, and positive within clusters."""
    graph = _read(context, output)
    table = hb.curvature(graph, method=method, alpha=alpha, per=per, jobs=jobs, cluster=cluster)
    _write(graph, table, output)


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
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    output: Output = None,
) -> None:
    """Find communities by Ricci flow, with the cut that has the best modularity."""
    graph = _read(context, output)
    options: dict[str, Any] = {"steps": steps, "step_size": step_size, "cluster": cluster}
    _write(graph, hb.communities(graph, method=method, alpha=alpha, jobs=jobs, **options), output)


def _read(context: Context, output: Path | None) -> "hb.Graph":
    if output is not None:
        check_writable(output)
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

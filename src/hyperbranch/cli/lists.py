"""`hyperbranch expand` and `hyperbranch enrich`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.inputs import graph_from, labelling_from, top_from
from hyperbranch.cli.outputs import TABLES, check_output

Lists = Annotated[
    Path, Option(metavar="FILE", help="One name a line, a table of list node, or a GMT file.")
]


def expand(
    context: Context,
    edges: o.Edges,
    lists: Lists,
    top: Annotated[str, Option(metavar="N|all", help="Rows for each list.")] = "50",
    features: o.Features = None,
    networks: o.Networks = None,
    text: o.Text = None,
    sequences: o.Sequences = None,
    sequence_model: o.SequenceModel = None,
    nodes: o.Nodes = None,
    aliases: o.Aliases = None,
    columns: o.Columns = None,
    node_names: o.NodeNames = None,
    taxon: o.Taxon = None,
    weights: Annotated[
        Literal["ignore", "length", "strength"] | None,
        Option(
            help="What an edge's weight means.", show_default="strength", rich_help_panel="Inputs"
        ),
    ] = None,
    min_weight: o.MinWeight = None,
    absolute_weights: o.AbsoluteWeights = False,
    taxonomy: o.Taxonomy = None,
    annotations: o.Annotations = None,
    annotation_columns: o.AnnotationColumns = None,
    namespace: o.Namespace = None,
    evidence: o.Evidence = "all",
    hints: o.Hints = False,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help="A table, an .html page or a .graphml network."
        ),
    ] = None,
) -> None:
    """Rank the nodes that belong with a list, such as more genes like the hits of a screen."""
    check_output(context, (*TABLES, ".html", ".graphml"))
    count = top_from(top)
    graph, labelling = graph_from(context.params), labelling_from(context.params)
    hb.expand(graph, lists, top=count, seed=seed, jobs=jobs, output=output or "-", **labelling)


def enrich(
    context: Context,
    lists: Lists,
    taxonomy: o.Taxonomy,
    annotations: o.Annotations,
    background: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The nodes that the lists were drawn from.",
            show_default="the annotated nodes",
        ),
    ] = None,
    fold: Annotated[
        bool, Option("--fold", help="Leave out a label if one below it has the same members.")
    ] = False,
    aliases: o.Aliases = None,
    annotation_columns: o.AnnotationColumns = None,
    namespace: o.Namespace = None,
    evidence: o.Evidence = "all",
    taxon: o.Taxon = None,
    output: o.Output = None,
) -> None:
    """Find the labels that a list is rich in, by hypergeometric tests."""
    from hyperbranch.io.write import write_table

    check_output(context)
    labelling = labelling_from(context.params)
    table = hb.enrich(lists, background=background, fold=fold, aliases=aliases, **labelling)
    write_table(table, output)

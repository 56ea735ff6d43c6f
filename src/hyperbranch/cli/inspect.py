"""`hyperbranch inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.inputs import graph_from, labelling_from
from hyperbranch.cli.notices import leave_to_summary
from hyperbranch.cli.outputs import check_output
from hyperbranch.errors import InputError


def inspect(
    context: typer.Context,
    edges: Annotated[Path | None, typer.Argument(metavar="[EDGES]", help="The network.")] = None,
    features: o.Features = None,
    networks: o.Networks = None,
    text: o.Text = None,
    sequences: o.Sequences = None,
    sequence_model: o.SequenceModel = None,
    classes: o.Classes = None,
    taxonomy: o.Taxonomy = None,
    annotations: o.Annotations = None,
    nodes: o.Nodes = None,
    aliases: o.Aliases = None,
    columns: o.Columns = None,
    node_names: o.NodeNames = None,
    taxon: o.Taxon = None,
    weights: o.Weights = "ignore",
    min_weight: o.MinWeight = None,
    absolute_weights: o.AbsoluteWeights = False,
    annotation_columns: o.AnnotationColumns = None,
    namespace: o.Namespace = None,
    evidence: o.Evidence = "all",
    hints: o.Hints = False,
    shape: Annotated[bool, typer.Option(help="Measure Gromov's δ and curvature.")] = True,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    as_json: o.Json = False,
) -> None:
    """Account for every row of the inputs, and describe the network's shape."""
    check_output(context)
    of_network = features, networks, text, sequences, sequence_model, nodes, aliases, columns
    if edges is None and (any(of_network) or node_names or taxon or min_weight is not None):
        raise InputError("these options describe a network. Give its edges too")
    if not as_json:
        leave_to_summary()
    graph = edges and graph_from(context.params)
    labelling = labelling_from(context.params)
    summary = hb.inspect(graph, classes=classes, **labelling, shape=shape, seed=seed, jobs=jobs)
    print(json.dumps(summary.as_dict(), indent=2) if as_json else summary)

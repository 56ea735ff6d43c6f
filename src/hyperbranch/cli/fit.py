"""`hyperbranch fit classes`, `links` and `labels`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.inputs import graph_from, labelling_from
from hyperbranch.cli.notices import leave_to_summary, show_details
from hyperbranch.cli.outputs import MODELS, check_output
from hyperbranch.cli.settings import gather_settings
from hyperbranch.io.atomic import is_dash
from hyperbranch.runtime import workers

log = logging.getLogger(__name__)

app = typer.Typer(help="Learn from a network, and save the model.", no_args_is_help=True)

ModelOutput = Annotated[
    Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
]


@app.command("classes")
def fit_classes(
    context: typer.Context,
    edges: o.Edges,
    output: ModelOutput,
    classes: o.Classes,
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
    weights: o.Weights = "ignore",
    min_weight: o.MinWeight = None,
    absolute_weights: o.AbsoluteWeights = False,
    method: o.Method = "auto",
    assignments: o.Assignments = None,
    config: o.Config = None,
    tune: o.Tune = 0,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    cluster: o.Cluster = None,
    resume: o.Resume = False,
    checkpoint_every: o.CheckpointEvery = 30.0,
    verbose: o.Verbose = False,
) -> None:
    """Learn the one class of each node."""
    with _saving(hb.NodeClassifier, context) as model:
        model.fit(graph_from(context.params), classes)


@app.command("links")
def fit_links(
    context: typer.Context,
    edges: o.Edges,
    output: ModelOutput,
    features: o.Features = None,
    networks: o.Networks = None,
    text: o.Text = None,
    sequences: o.Sequences = None,
    sequence_model: o.SequenceModel = None,
    taxonomy: o.Taxonomy = None,
    annotations: o.Annotations = None,
    validation: o.Validation = None,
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
    method: o.Method = "auto",
    assignments: o.Assignments = None,
    config: o.Config = None,
    tune: o.Tune = 0,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    cluster: o.Cluster = None,
    resume: o.Resume = False,
    checkpoint_every: o.CheckpointEvery = 30.0,
    verbose: o.Verbose = False,
) -> None:
    """Learn which links are missing."""
    given = context.params
    with _saving(hb.LinkPredictor, context) as model:
        model.fit(graph_from(given), **labelling_from(given), validation=validation)


@app.command("labels")
def fit_labels(
    context: typer.Context,
    edges: o.Edges,
    output: ModelOutput,
    taxonomy: o.Taxonomy,
    annotations: o.Annotations,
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
    weights: o.Weights = "ignore",
    min_weight: o.MinWeight = None,
    absolute_weights: o.AbsoluteWeights = False,
    annotation_columns: o.AnnotationColumns = None,
    namespace: o.Namespace = None,
    evidence: o.Evidence = "all",
    hints: o.Hints = False,
    split: o.Split = None,
    method: o.Method = "auto",
    assignments: o.Assignments = None,
    config: o.Config = None,
    tune: o.Tune = 0,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    device: o.Device = "cpu",
    cluster: o.Cluster = None,
    resume: o.Resume = False,
    checkpoint_every: o.CheckpointEvery = 30.0,
    verbose: o.Verbose = False,
) -> None:
    """Learn which of a taxonomy's labels are missing."""
    with _saving(hb.LabelPredictor, context) as model:
        model.fit(graph_from(context.params), **labelling_from(context.params), split=split)


@contextmanager
def _saving(estimator: Any, context: typer.Context) -> Iterator[Any]:
    """An estimator to fit, which is then saved. Of torchrun's workers, one speaks and saves."""
    check_output(context, MODELS)
    given, output = context.params, Path(context.params["output"])
    is_stream = is_dash(output) or (output.exists() and not output.is_file())
    show_details(given["verbose"])
    leave_to_summary()
    config = given["config"] and Path(given["config"])
    with workers.joined(given["device"]) as device:
        first = workers.rank() == 0
        if not first:
            logging.getLogger("hyperbranch").setLevel(logging.ERROR)
        model = estimator(
            given["method"],
            settings=gather_settings(config, given["assignments"]),
            jobs=given["jobs"] if given["jobs"] is not None else workers.cores(),
            device=device,
            checkpoint=None if is_stream else f"{output}.checkpoints",
            resume=given["resume"] or (workers.restarted() and not is_stream),
            **{name: given[name] for name in ("seed", "tune", "cluster", "checkpoint_every")},
        )
        yield model
    if first:
        model.save(output)
        log.info("Saved %s", output)

"""`hyperbranch fit classes`, `links`, `labels` and `parents`."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.arguments import check_output, gather_settings
from hyperbranch.cli.notices import leave_to_summary, say, show_details
from hyperbranch.io.atomic import is_dash
from hyperbranch.io.outputs import MODELS
from hyperbranch.options import ClassOptions, LabelOptions, LinkOptions, ParentOptions
from hyperbranch.runtime import workers
from hyperbranch.runtime.hardware import keep_freed_memory

app = typer.Typer(
    help="Learn from a network or a taxonomy, and save the model.", no_args_is_help=True
)


def _fit(
    estimator: Any,
    context: typer.Context,
    *inputs: Path | None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    method: o.MethodName = "auto",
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
    **options: Any,
) -> None:
    """Fit an estimator and save it. The keywords here are the flags that every `fit` has.

    Under torchrun, only the first worker prints notices and saves the model.
    """
    check_output(context, MODELS)
    keep_freed_memory(of_any_size=True)
    is_stream = is_dash(output) or (output.exists() and not output.is_file())
    show_details(verbose)
    leave_to_summary()
    with workers.joined(device) as own_device:
        first = workers.rank() == 0
        if not first:
            logging.getLogger("hyperbranch").setLevel(logging.ERROR)
        model = estimator(
            method,
            settings=gather_settings(config, assignments),
            seed=seed,
            jobs=workers.cores() if jobs is None else jobs,
            device=own_device,
            tune=tune,
            cluster=cluster,
            checkpoint=None if is_stream else f"{output}.checkpoints",
            checkpoint_every=checkpoint_every,
            resume=resume or (workers.restarted() and not is_stream),
        )
        try:
            model.fit(*inputs, **options)
        except KeyboardInterrupt:
            if first and any(Path(f"{output}.checkpoints").glob("*.ckpt")):
                say("The fit was stopped. To carry it on, repeat the command with --resume.")
            raise
    if first:
        model.save(output)


@app.command("classes")
@o.with_options(ClassOptions, _fit)
def fit_classes(context: typer.Context, edges: o.Edges, classes: o.Classes, **options: Any) -> None:
    """Learn the one class of each node."""
    _fit(hb.NodeClassifier, context, edges, classes, **options)


@app.command("links")
@o.with_options(LinkOptions, _fit)
def fit_links(
    context: typer.Context,
    edges: o.Edges,
    taxonomy: o.Taxonomy = None,
    annotations: o.Annotations = None,
    validation: o.Validation = None,
    split: o.Split = None,
    **options: Any,
) -> None:
    """Learn which links are missing."""
    options |= {"validation": validation, "split": split}
    _fit(hb.LinkPredictor, context, edges, taxonomy, annotations, **options)


@app.command("labels")
@o.with_options(LabelOptions, _fit)
def fit_labels(
    context: typer.Context,
    edges: o.Edges,
    annotations: o.Annotations,
    taxonomy: o.Taxonomy = None,
    split: o.Split = None,
    **options: Any,
) -> None:
    """Learn which of a taxonomy's labels are missing."""
    _fit(hb.LabelPredictor, context, edges, taxonomy, annotations, split=split, **options)


@app.command("parents")
@o.with_options(ParentOptions, _fit)
def fit_parents(
    context: typer.Context,
    taxonomy: o.Taxonomy,
    terms: o.Terms = None,
    annotations: o.Annotations = None,
    split: o.Split = None,
    **options: Any,
) -> None:
    """Learn where a taxonomy's terms belong, to place new ones and to check its edges."""
    _fit(hb.ParentPredictor, context, taxonomy, terms, annotations, split=split, **options)

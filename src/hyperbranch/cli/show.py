"""`hyperbranch export` and `hyperbranch report`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.outputs import TABLES, check_output


def export(
    context: Context,
    model: o.ModelFile,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Its suffix picks the format: .tsv, .csv, .npz, .txt (word2vec) or .graphml. "
            ".toml is the config that repeats the fit.",
        ),
    ],
    coordinates: Annotated[
        Literal["ball", "hyperboloid", "tangent"], Option(help="How to write a point.")
    ] = "ball",
) -> None:
    """Write a model's embedding for other tools, or its config."""
    check_output(context, (*TABLES, ".npz", ".txt", ".graphml", ".toml"))
    hb.load(model).export(output, coordinates)


def report(
    context: Context,
    model: o.ModelFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The page.")],
    jobs: o.Jobs = None,
) -> None:
    """Write one interactive page about a model, which opens offline."""
    check_output(context, (".html", ".htm"))
    hb.load(model).report(output, jobs=jobs)

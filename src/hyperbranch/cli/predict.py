"""The commands that use a saved model: `predict`, `search`, `similar` and its outputs."""

import logging
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.arguments import check_output, keywords, top_from
from hyperbranch.errors import InputError, option
from hyperbranch.io.outputs import FIGURES, TABLES
from hyperbranch.options import PredictOptions

log = logging.getLogger(__name__)

_Top = Annotated[str, Option(metavar="N|all", help="Rows for each.")]
_NewTerms = Annotated[
    Path | None, Option(metavar="FILE", help="Terms to place: term name [definition].")
]
_SkipUnknown = Annotated[
    bool, Option("--skip-unknown", help="Skip the names that match nothing, with a warning.")
]


def _file(text: str) -> Any:
    return Option(metavar="FILE", help=text)


@o.with_options(PredictOptions)
def predict(
    context: Context,
    model: o.ModelFile,
    nodes: Annotated[Path | None, _file("The nodes to predict for. By default, all.")] = None,
    labels: Annotated[Path | None, _file("Labels, to find the best new nodes for.")] = None,
    pairs: Annotated[Path | None, _file("Pairs of nodes, to score as links.")] = None,
    among: Annotated[Path | None, _file("The only nodes to suggest as a link's target.")] = None,
    new_terms: _NewTerms = None,
    top: Annotated[
        str | None,
        Option(metavar="N|all", help="Rows for each.", show_default="1 class, or else 10"),
    ] = None,
    best: Annotated[
        int | None, Option(metavar="N", help="One ranking of the N likeliest new results.")
    ] = None,
    doubtful: Annotated[
        int | None, Option(metavar="N", help="The N recorded is-a edges that fit least.")
    ] = None,
    min_probability: Annotated[
        float | None, Option(metavar="P", help="Only the rows that are at least this likely.")
    ] = None,
    max_size: Annotated[
        int | None, Option(metavar="N", help="Only the labels that at most N nodes have.")
    ] = None,
    unrecorded: Annotated[
        bool, Option("--unrecorded", help="Leave out what the input records under any evidence.")
    ] = False,
    prior: Annotated[
        float | None,
        Option(metavar="S", help="The share of --pairs that you expect to be links."),
    ] = None,
    by: Annotated[
        Literal["score", "probability"] | None, Option(help="What ranks the labels.")
    ] = None,
    layout: Annotated[
        Literal["table", "cafa"], Option("--format", help="cafa is CAFA's submission table.")
    ] = "table",
    jobs: o.Jobs = None,
    output: o.Output = None,
    **options: Any,
) -> None:
    """Rank a model's missing classes, links, labels or parents."""
    from hyperbranch.io.write import write_cafa, write_table
    from hyperbranch.tasks.verdict import warning

    check_output(context, (*TABLES, ".obo"))
    # Every other flag is a keyword of the estimator's `predict`, which has the defaults.
    given = keywords(context, "model", "layout", "jobs", "output")
    asked = {name: value for name, value in given.items() if value is not False}
    if top is not None:
        asked["top"] = top_from(top)
    estimator = hb.load(model, jobs=jobs)
    for name in asked.keys() - signature(estimator.predict).parameters:
        raise InputError(
            f"{model} predicts {estimator.task}, and {option(name)} does not apply to those"
        )
    if pairs is not None and top is not None:
        raise InputError(
            f"{option('pairs')} scores every pair given, so {option('top')} does not apply"
        )
    if best is not None and top is not None and estimator.task != "classes":
        raise InputError(
            f"{option('best')} gives one ranking, and {option('top')} one for each node. "
            "Leave one out"
        )
    if layout == "cafa":
        if estimator.task != "labels":
            raise InputError(f"{model} predicts {estimator.task}, and CAFA's table holds labels")
        asked.setdefault("by", "probability")
    if estimator.task != "parents":
        check_output(context)
    if estimator.task == "parents" and output is not None:
        estimator.predict(**asked, output=output)
    else:
        (write_cafa if layout == "cafa" else write_table)(estimator.predict(**asked), output)
    if sentence := warning(estimator.fitted, estimator.definition.lineup):
        log.warning("%s", sentence)


def search(
    context: Context,
    model: o.ModelFile,
    queries: Annotated[Path, _file("One label a line, or a table: query label.")],
    top: _Top = "10",
    skip_unknown: _SkipUnknown = False,
    jobs: o.Jobs = None,
    output: o.Output = None,
) -> None:
    """Rank the nodes that fit several labels at once."""
    from hyperbranch.io.write import write_table

    check_output(context)
    estimator = hb.load(model, jobs=jobs)
    if estimator.task != "labels":
        raise InputError(f"{model} predicts {estimator.task}. To search, use a model of labels")
    write_table(estimator.search(queries, top=top_from(top), skip_unknown=skip_unknown), output)


def similar(
    context: Context,
    model: o.ModelFile,
    nodes: Annotated[Path | None, _file("The nodes to ask about.")] = None,
    labels: Annotated[Path | None, _file("The labels to ask about.")] = None,
    top: _Top = "10",
    skip_unknown: _SkipUnknown = False,
    jobs: o.Jobs = None,
    output: o.Output = None,
) -> None:
    """Rank the nodes that are most like a node, or the labels that are most like a label."""
    from hyperbranch.io.write import write_table

    check_output(context)
    asked = {"labels": labels, "top": top_from(top), "skip_unknown": skip_unknown}
    write_table(hb.load(model, jobs=jobs).similar(nodes, **asked), output)


def plot(
    context: Context,
    model: o.ModelFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help=".svg, .pdf or .png.")],
    name: Annotated[
        str, Argument(help="map, tsne, evidence, calibration, curvature or training_METHOD.")
    ] = "map",
    node: Annotated[str | None, Option(metavar="NAME", help="Whose evidence to draw.")] = None,
    rank: Annotated[int, Option(metavar="N", help="For which of the node's predictions.")] = 1,
    jobs: o.Jobs = None,
) -> None:
    """Draw one of the report's figures, for a paper or a slide."""
    check_output(context, FIGURES)
    hb.load(model, jobs=jobs).plot(name, output, node=node, rank=rank)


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
    per: Annotated[
        Literal["point", "node"], Option(help="node gives one tangent vector for each node.")
    ] = "point",
) -> None:
    """Write a model's embedding for other tools, or write the config that repeats its fit."""
    check_output(context, (*TABLES, ".npz", ".txt", ".graphml", ".toml"))
    hb.load(model).export(output, coordinates, per=per)


def report(
    context: Context,
    model: o.ModelFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The page.")],
    new_terms: _NewTerms = None,
    jobs: o.Jobs = None,
) -> None:
    """Write one interactive page about a model, which opens offline."""
    check_output(context, (".html", ".htm"))
    estimator, asked = hb.load(model, jobs=jobs), {"new_terms": new_terms} if new_terms else {}
    if asked and estimator.task != "parents":
        raise InputError(f"{model} predicts {estimator.task}. Leave {option('new_terms')} out")
    estimator.report(output, jobs=jobs, **asked)

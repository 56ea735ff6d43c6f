"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

_INPUTS, _METHOD, _MACHINE = "Inputs", "Method", "Machine"


def _file(text: str) -> Any:
    return Option(help=text, metavar="FILE", rich_help_panel=_INPUTS)


Edges = Annotated[Path, Argument(metavar="EDGES", help="The network: source target [weight].")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `fit` wrote.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write here, and not to standard output."),
]
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="Print the whole summary, the trials and the config.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

Nodes = Annotated[Path | None, _file("More nodes, which may have no edge.")]
Features = Annotated[Path | None, _file("node f0 f1 …, or an .npy or .npz matrix.")]
Networks = Annotated[
    list[Path] | None,
    Option(
        "--network",
        metavar="FILE",
        help="Another network over the same nodes. Its weights are strengths. May repeat.",
        rich_help_panel=_INPUTS,
    ),
]
Text = Annotated[Path | None, _file("Words about each node: node text.")]
Sequences = Annotated[
    Path | None, Option(metavar="FASTA", help="Protein sequences.", rich_help_panel=_INPUTS)
]
SequenceModel = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The ESM-2 model that reads them: a name on the Hugging Face hub, or a folder.",
        show_default="facebook/esm2_t12_35M_UR50D",
        rich_help_panel=_INPUTS,
    ),
]
Aliases = Annotated[Path | None, _file("Other names for the nodes: node alias.")]
Classes = Annotated[Path | None, _file("node class [split].")]
Taxonomy = Annotated[Path | None, _file("An OBO file, or child parent [name].")]
Annotations = Annotated[Path | None, _file("A GAF or GMT file, or node label.")]
Validation = Annotated[Path | None, _file("Held-out rows that choose and calibrate.")]
Test = Annotated[Path | None, _file("Held-out rows to score.")]
Later = Annotated[Path | None, _file("A later release of the annotations, to score what it adds.")]
Split = Annotated[
    Literal["date", "random"] | None,
    Option(
        help="Hold out the newest annotations, or some at random.",
        show_default="date, where there are dates",
        rich_help_panel=_METHOD,
    ),
]
Columns = Annotated[
    str | None,
    Option(metavar="A,B[,W]", help="The edge table's columns.", rich_help_panel=_INPUTS),
]
NodeNames = Annotated[
    str | None,
    Option(
        metavar="ATTRIBUTE",
        help="Take a GraphML file's node ids from this attribute.",
        rich_help_panel=_INPUTS,
    ),
]
AnnotationColumns = Annotated[
    str | None,
    Option(metavar="A,B", help="The annotations' node and label columns.", rich_help_panel=_INPUTS),
]
Taxon = Annotated[
    str | None,
    Option(
        metavar="ID",
        help="Keep one organism of a GAF, gene2go or BioGRID file, such as 9606.",
        rich_help_panel=_INPUTS,
    ),
]
Weights = Annotated[
    Literal["ignore", "length", "strength"],
    Option(help="What an edge's weight means.", rich_help_panel=_INPUTS),
]
MinWeight = Annotated[
    float | None,
    Option(metavar="X", help="Keep the edges that weigh at least this.", rich_help_panel=_INPUTS),
]
AbsoluteWeights = Annotated[
    bool,
    Option(
        "--absolute-weights",
        help="Take the weights' absolute values, as for correlations.",
        rich_help_panel=_INPUTS,
    ),
]
Namespace = Annotated[
    str | None,
    Option(metavar="NAME", help="Keep the terms of this namespace.", rich_help_panel=_INPUTS),
]
Evidence = Annotated[
    str,
    Option(
        metavar="CODES",
        help="The evidence to keep: experimental, all, or codes such as IDA,IMP.",
        rich_help_panel=_INPUTS,
    ),
]
Hints = Annotated[
    bool,
    Option(
        "--hints",
        help="Learn from the rows that those two set aside, and from a GAF's descriptions.",
        rich_help_panel=_INPUTS,
    ),
]

Method = Annotated[
    str, Option(metavar="NAME", help="The method, or auto to choose.", rich_help_panel=_METHOD)
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting. May repeat.", rich_help_panel=_METHOD),
]
Config = Annotated[
    Path | None,
    Option(metavar="FILE.toml", help="Settings, which --set overrides.", rich_help_panel=_METHOD),
]
Tune = Annotated[
    int,
    Option(metavar="N", min=0, help="Search the settings in N trials.", rich_help_panel=_METHOD),
]
Seed = Annotated[int, Option(min=0, help="The seed of every draw.", rich_help_panel=_METHOD)]

Jobs = Annotated[
    int | None, Option(help="Threads.", show_default="all cores", rich_help_panel=_MACHINE)
]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N.", rich_help_panel=_MACHINE)]
Cluster = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="A Dask scheduler to work on.", rich_help_panel=_MACHINE),
]
Resume = Annotated[
    bool, Option("--resume", help="Carry on from the last checkpoint.", rich_help_panel=_MACHINE)
]
CheckpointEvery = Annotated[
    float,
    Option(metavar="SECONDS", min=0, help="Time between checkpoints.", rich_help_panel=_MACHINE),
]

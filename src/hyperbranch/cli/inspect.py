"""`hyperbranch demo` and `hyperbranch inspect`, the two commands to start with."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import hyperbranch as hb
from hyperbranch.cli import options as o
from hyperbranch.cli.arguments import check_output
from hyperbranch.cli.notices import leave_to_summary
from hyperbranch.options import AnyTaskOptions
from hyperbranch.runtime.hardware import keep_freed_memory


def demo(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The folder for inputs and outputs.")
    ] = Path("hyperbranch-demo"),
    jobs: o.Jobs = None,
) -> None:
    """Predict what kinds of thing 10,000 words are, from bundled WordNet data."""
    from hyperbranch.demo import WORDS, examples, run_demo, tally

    print("Learning what kinds of thing words are, from the words in their definitions.")
    print("One in eleven of WordNet's answers is hidden, to check the predictions.", flush=True)
    keep_freed_memory(of_any_size=True)
    model, best = run_demo(output, jobs=jobs)
    print(f"\nScores on {model.fitted.held_out}:")
    print(model.scores.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))

    shown = examples(best)
    formats = {"probability": "{:.2f}".format, "true": {True: "yes", False: "no"}.get}
    print("\nThe likeliest specific labels that several partners have, and whether WordNet agrees:")
    print(shown.to_string(index=False, formatters=formats))
    print(f"\nOf these, {tally(shown)}.")
    print(f"Of the best predictions for the whole network, {tally(best)}.")
    print(f"\nThe inputs and outputs are in {output}.")
    print(f"Open {output / 'report.html'} in a browser to explore them, starting at {WORDS[0]}.")


@o.with_options(AnyTaskOptions)
def inspect(
    context: Context,
    edges: Annotated[
        Path | None, Argument(metavar="[EDGES|MODEL]", help="The network, or a fitted model.")
    ] = None,
    classes: o.Classes = None,
    taxonomy: o.Taxonomy = None,
    annotations: o.Annotations = None,
    shape: Annotated[bool, Option(help="Measure Gromov's δ and curvature.")] = True,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Account for the inputs' rows and the network's shape, or say how a model was fitted."""
    check_output(context)
    if not as_json:
        leave_to_summary()
    options |= {"classes": classes, "taxonomy": taxonomy, "annotations": annotations}
    summary = hb.inspect(edges, shape=shape, seed=seed, jobs=jobs, **options)
    print(json.dumps(summary.as_dict(), indent=2) if as_json else summary)

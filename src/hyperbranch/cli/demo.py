"""`hyperbranch demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hyperbranch.cli import options as o


def demo(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The folder for inputs and outputs.")
    ] = Path("hyperbranch-demo"),
    jobs: o.Jobs = None,
) -> None:
    """Predict what kinds of thing 10,000 words are, from bundled WordNet data."""
    from hyperbranch.tasks.demo import run_demo

    model, predictions = run_demo(output, jobs=jobs)
    shown = predictions[["node", "name", "probability", "support"]]
    print("Held-out scores:")
    print(model.scores.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
    print("\nLabels that WordNet does not record for these words:")
    print(shown.to_string(index=False, float_format="{:.2f}".format))
    print(f"\nThe inputs and outputs are in {output}. Open {output / 'report.html'} in a browser.")

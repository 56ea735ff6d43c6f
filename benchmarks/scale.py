"""CPU time and memory of commands on power-law graphs. Name sizes, in edges, for only those."""

import sys
import tempfile
from pathlib import Path

from benchmarks.common import command, cpu_seconds, print_table, remembered
from benchmarks.graphs import write_network

SIZES = [100_000, 1_000_000, 10_000_000]


def cost(words: list[str | Path]) -> tuple[float, float]:
    before = cpu_seconds()
    gigabytes = command(*words)[1]
    seconds = cpu_seconds() - before
    print(*words[:2], f"{seconds:.1f} s, {gigabytes:.2f} GB", file=sys.stderr)
    return seconds, gigabytes


def measure(size: int) -> dict[str, tuple[float, float]]:
    """The largest size gets one epoch, and only the smallest gets `fit labels`."""
    with tempfile.TemporaryDirectory() as name:
        folder, largest = Path(name), size >= SIZES[-1]
        write_network(folder, size)
        edges, model, out = folder / "edges.tsv", folder / "model.hb", folder / "out.tsv"
        labelling = [f"--{table}={folder / table}.tsv" for table in ("taxonomy", "annotations")]
        stages = {
            "inspect --no-shape": ["inspect", edges, "--no-shape"],
            "curvature": ["curvature", edges, "-o", out],
            "fit links --method khgcn": [
                "fit",
                "links",
                edges,
                "--method=khgcn",
                f"--set=epochs={1 if largest else 3}",
                "-o",
                model,
            ],
            "predict, 1,000 nodes": ["predict", model, "--nodes", folder / "nodes.tsv", "-o", out],
        }
        if size <= SIZES[0]:
            stages["fit labels"] = ["fit", "labels", edges, *labelling, "-o", model]
        return {stage: cost(words) for stage, words in stages.items()}


if __name__ == "__main__":
    costs = {size: remembered("scale", measure, size) for size in map(int, sys.argv[1:] or SIZES)}
    print_table(
        [
            {"command": stage}
            | {
                f"{size:,} edges": "{:.1f} s, {:.2f} GB".format(*found[stage])
                if stage in found
                else ""
                for size, found in costs.items()
            }
            for stage in next(iter(costs.values()))
        ]
    )

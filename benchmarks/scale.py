"""CPU time and memory of commands on power-law graphs. Name sizes, in edges, for only those."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import hyperbranch as hb
from benchmarks.common import HERE, command, cpu_seconds, print_table, remembered
from benchmarks.graphs import write_network

SIZES = [100_000, 1_000_000, 10_000_000]


def fit_links(folder: Path, epochs: int) -> list[str | Path]:
    fit = ["fit", "links", folder / "edges.tsv", "--method=khgcn", f"--set=epochs={epochs}"]
    return [*fit, "-o", folder / "model.hb"]


def cost(words: list[str | Path]) -> tuple[float, float]:
    before = cpu_seconds()
    gigabytes = command(*words)[1]
    seconds = cpu_seconds() - before
    print(*words[:2], f"{seconds:.1f} s, {gigabytes:.2f} GB", file=sys.stderr)
    return seconds, gigabytes


def measure(size: int) -> dict[str, tuple[float, float]]:
    """The largest size gets one epoch, and only the smallest gets `fit labels`."""
    with tempfile.TemporaryDirectory() as name:
        folder, epochs = Path(name), 1 if size >= SIZES[-1] else 5
        write_network(folder, size)
        edges, model, out = folder / "edges.tsv", folder / "model.hb", folder / "out.tsv"
        labelling = [f"--{table}={folder / table}.tsv" for table in ("taxonomy", "annotations")]
        stages = {
            "inspect --no-shape": ["inspect", edges, "--no-shape"],
            "fit links --method khgcn": fit_links(folder, epochs),
            "predict, 1,000 nodes": ["predict", model, "--nodes", folder / "nodes.tsv", "-o", out],
            "fit links": ["fit", "links", edges, f"--set=epochs={epochs}", "--jobs=1", "-o", model],
        }
        if size <= SIZES[0]:
            stages["fit labels"] = ["fit", "labels", edges, *labelling, "-o", model]
        return {stage: cost(words) for stage, words in stages.items()}


def compile_kernels(folder: Path) -> None:
    """So that no timed command pays for it. Curvature's kernels depend on the network's hubs."""
    (small := folder / "small").mkdir(exist_ok=True)
    write_network(small, 10_000)
    command(*fit_links(small, 1), "--set=batch_size=2000")
    for hub in 600, 3_000, 5_000:
        star = "".join(f"hub\t{leaf}\n" for leaf in range(hub))
        (small / "hub.tsv").write_text((small / "edges.tsv").read_text() + star)
        command("curvature", small / "hub.tsv", "-o", small / "out.tsv")


def compare(size: int, other: Path) -> list[dict[str, str]]:
    """`fit links` in another release's `src`, and then in this one, each on all cores."""
    rows, epochs = [], 1 if size >= SIZES[-1] else 5
    with tempfile.TemporaryDirectory() as name:
        write_network(folder := Path(name), size)
        for release, source in ("other", other), ("this", HERE.parent / "src"):
            os.environ["PYTHONPATH"] = str(source.resolve())
            compile_kernels(folder)
            before = cpu_seconds()
            seconds, gigabytes = command(*fit_links(folder, epochs))
            figures = {"seconds": seconds, "CPU seconds": cpu_seconds() - before, "GB": gigabytes}
            figures["auroc"] = hb.load(folder / "model.hb").scores["auroc"].iloc[0]
            row = {"edges": f"{size:,}", "epochs": str(epochs), "release": release}
            rows.append(row | {key: f"{value:.3g}" for key, value in figures.items()})
    return rows


def print_costs(sizes: list[int]) -> None:
    costs = {size: remembered("scale", measure, size) for size in sizes}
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=SIZES)
    parser.add_argument("--beside", type=Path, help="time khgcn's links beside this release's src")
    given = parser.parse_args()
    if given.beside:
        print_table([row for size in given.sizes for row in compare(size, given.beside)])
    else:
        print_costs(given.sizes)

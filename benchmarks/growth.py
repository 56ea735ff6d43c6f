"""How three jobs grow from one size to ten times that size, in CPU seconds and peak memory.

python -m benchmarks.growth [networks | best | kernel-ridge]...
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import command, print_table, remembered
from benchmarks.graphs import EDGES_A_NODE, power_law, write_network
from benchmarks.scale import cost

Costs = Iterator[tuple[str, tuple[float, float]]]
NODES = 2_000


def labelling(folder: Path) -> list[str]:
    return [f"--{table}={folder / table}.tsv" for table in ("taxonomy", "annotations")]


def networks(folder: Path, count: int) -> Costs:
    """Every other network is a fifth of the first one's edges, and the rest are unrelated."""
    write_network(folder, NODES * EDGES_A_NODE)
    rng, edges, further = np.random.default_rng(0), power_law(NODES * EDGES_A_NODE), []
    for number in range(count):
        pairs = edges[rng.random(len(edges)) < 0.2]
        pairs = rng.permutation(edges.max() + 1)[pairs] if number % 2 else pairs
        path = folder / f"network-{number}.tsv"
        pd.DataFrame(pairs, columns=["source", "target"]).to_csv(path, sep="\t", index=False)
        further.append(f"--network={path}")
    topics = pd.read_csv(folder / "annotations.tsv", sep="\t").drop_duplicates("node")
    classes = topics.assign(label=topics["label"] % 4).rename(columns={"label": "class"})
    classes.to_csv(folder / "classes.tsv", sep="\t", index=False)
    tasks = {"classes": [f"--classes={folder / 'classes.tsv'}"], "links": []}
    for task, tables in (tasks | {"labels": labelling(folder)}).items():
        fit = ["fit", task, folder / "edges.tsv", *tables, *further]
        yield f"`fit {task}`", cost([*fit, "--jobs=1", "-o", folder / "model.hb"])


def best(folder: Path, nodes: int) -> Costs:
    write_network(folder, nodes * EDGES_A_NODE)
    model, out = folder / "model.hb", folder / "out.tsv"
    for task, tables in ("links", []), ("labels", labelling(folder)):
        command("fit", task, folder / "edges.tsv", *tables, "--set=epochs=2", "-o", model)
        words = ["predict", model, "--best=1000", "--jobs=1", "-o", out]
        yield f"`predict --best 1000`, {task}", cost(words)


def kernel_ridge(folder: Path, annotated: int) -> Costs:
    write_network(folder, 2 * annotated * EDGES_A_NODE)
    fit = ["fit", "labels", folder / "edges.tsv", *labelling(folder), "--method=kernel-ridge"]
    yield "`fit labels --method kernel-ridge`", cost([*fit, "--jobs=1", "-o", folder / "model.hb"])


JOBS = {
    "networks": (networks, "further networks", [(2, 20)]),
    "best": (best, "nodes", [(5_000, 50_000)]),
    "kernel-ridge": (kernel_ridge, "annotated nodes", [(500, 5_000), (5_000, 50_000)]),
}


def measure(job: str, size: int) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        return dict(JOBS[job][0](Path(folder), size))


def rows(job: str) -> Iterator[dict[str, str]]:
    _, unit, pairs = JOBS[job]
    for sizes in pairs:
        small, large = (remembered("growth", measure, job, size) for size in sizes)
        for name in small:
            yield {
                "job": name,
                "sizes": "{:,} and {:,} ".format(*sizes) + unit,
                "smaller": "{:.1f} s, {:.1f} GB".format(*small[name]),
                "larger": "{:.1f} s, {:.1f} GB".format(*large[name]),
                "growth": f"{large[name][0] / small[name][0]:.1f}×",
            }


if __name__ == "__main__":
    print_table([row for job in sys.argv[1:] or JOBS for row in rows(job)])

"""What each source adds on yeast, what a random network costs, and how the cost of a fit grows.

python -m benchmarks.sources [yeast | random | scaling]...
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hyperbranch as hb
from benchmarks.common import (
    RESULTS,
    command,
    cpu_seconds,
    labelling,
    network,
    print_table,
    remembered,
)
from benchmarks.graphs import EDGES_A_NODE, power_law, write_network
from benchmarks.labels import scored
from benchmarks.yeast import FOLDER, INPUTS

OPTIONS = {
    "weights": ["--weights=strength"],
    "networks": [f"--network={FOLDER / name}.txt.gz" for name in ("Costanzo-2016", "Hu-2007")],
    "hints": ["--hints"],
    "sequences": [
        f"--sequences={FOLDER / '4932.fasta.gz'}",
        "--sequence-model=facebook/esm2_t6_8M_UR50D",
    ],
}
FITS = [
    ("kernel-ridge", "weights"),
    ("kernel-ridge", "weights+sequences"),
    ("auto", "weights+sequences"),
    ("auto", "weights+hints+networks"),
    ("auto", "weights+hints+networks+sequences"),
]


def fit(path: Path, *arguments: Any) -> dict[str, float]:
    start = cpu_seconds()
    _, memory = command("fit", "labels", *arguments, "--jobs=1", "-o", path)
    return {"seconds": cpu_seconds() - start, "GB": memory}


def yeast(method: str, sources: str) -> dict[str, float]:
    """The model stays among the results. The time counts sequences only if they are not cached."""
    RESULTS.mkdir(exist_ok=True)
    path = RESULTS / f"yeast-{method}-{sources}.hb"
    options = [option for source in sources.split("+") for option in OPTIONS[source]]
    return fit(path, *INPUTS, *options, f"--method={method}") | scored("yeast", hb.load(path))


def with_random_network(count: int) -> dict[str, float]:
    """`auto` on gene-pathway, with this many networks of as many edges between random nodes."""
    graph, rng = network("gene-pathway"), np.random.default_rng(0)
    noise = [rng.choice(graph.ids, (graph.n_edges, 2)).tolist() for _ in range(count)]
    model = hb.LabelPredictor(jobs=1)
    model.fit(hb.read_graph(graph, networks=noise), **labelling("gene-pathway"))
    print(model.source_gains, file=sys.stderr)
    return scored("gene-pathway", model)


def scaling(nodes: int) -> dict[str, float]:
    """`kernel-ridge` on a power-law graph, a second one, and text that tells of the labels."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_network(folder, nodes * EDGES_A_NODE)
        second = power_law(nodes * EDGES_A_NODE // 2)
        pd.DataFrame(rng.permutation(nodes)[second]).to_csv(
            folder / "second.tsv", sep="\t", index=False, header=["source", "target"]
        )
        text = pd.read_csv(folder / "annotations.tsv", sep="\t")
        words = np.where(rng.random(len(text)) < 0.5, text["label"], rng.permutation(text["label"]))
        text = pd.DataFrame({"node": text["node"], "text": [f"on topic{word}" for word in words]})
        text.to_csv(folder / "text.tsv", sep="\t", index=False)
        options = [f"--{key}={folder / key}.tsv" for key in ("taxonomy", "annotations", "text")]
        options += [f"--network={folder / 'second.tsv'}", "--method=kernel-ridge"]
        cost = fit(folder / "model.hb", folder / "edges.tsv", *options)
        scores = hb.load(folder / "model.hb").scores.set_index("method")["mrr"]
    return cost | {"mrr": scores["kernel-ridge"], "mrr of vote": scores["vote"]}


TABLES = {
    "yeast": (yeast, ["method", "sources"], FITS),
    "random": (with_random_network, ["random networks"], [(0,), (1,)]),
    "scaling": (scaling, ["nodes"], [(20_000,), (200_000,)]),
}


def row(table: str, *case: Any) -> dict[str, Any]:
    measure, columns, _ = TABLES[table]
    cell = remembered(f"sources-{table}", measure, *case)
    digits = {"seconds": 0, "GB": 1}
    shown = {name: f"{value:.{digits.get(name, 3)}f}" for name, value in cell.items()}
    print(case, shown, file=sys.stderr)
    return dict(zip(columns, case, strict=True)) | shown


if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        print_table([row(table, *case) for case in TABLES[table][2]])

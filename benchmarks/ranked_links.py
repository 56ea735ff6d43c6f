"""The links that `predict --top 10` lists, when a tenth of the edges is hidden from the fit.

The split and the measures use only the predicted table, so they check the product's own. To time
another release, put its `src` on PYTHONPATH and name `auto` alone.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import hyperbranch as hb
from benchmarks.common import data_file, mean_and_deviation, print_table, remembered

DATASETS = {"cora": 3, "airport": 3, "chameleon": 1, "gene-pathway": 1}
"""How many splits each gets."""
METHODS = "auto", "pagerank", "resource-allocation"


def hide_a_tenth(dataset: str, seed: int) -> tuple[hb.Graph, set[frozenset[str]]]:
    """The graph of the other edges, with all nodes, and the hidden edges."""
    edges = pd.read_csv(data_file(dataset, "edges"), sep="\t", dtype=str).iloc[:, :2]
    hidden = edges.sample(frac=0.1, random_state=seed)
    features = None if dataset == "airport" else data_file(dataset, "features")
    nodes = None if features else pd.unique(edges.to_numpy().ravel())
    graph = hb.read_graph(edges.drop(hidden.index), nodes=nodes, features=features)
    return graph, set(map(frozenset, hidden.to_numpy()))


def measure(dataset: str, method: str, seed: int) -> dict[str, float]:
    graph, hidden = hide_a_tenth(dataset, seed)
    start = time.process_time()
    model = hb.LinkPredictor(method, seed=seed, jobs=1).fit(graph)
    fit_seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:  # so that nothing from the fit is still cached
        model.save(Path(folder) / "model.hb")
        start = time.process_time()
        table = hb.load(Path(folder) / "model.hb").predict(top=10)
        predict_seconds = time.process_time() - start
    table["hidden"] = [frozenset(pair) in hidden for pair in table[["source", "target"]].to_numpy()]
    first = table[table["rank"] == 1]
    return {
        "recall@10": table["hidden"].sum() / (2 * len(hidden)),
        "first link: probability": first["probability"].mean(),
        "first link: hidden": first["hidden"].mean(),
        "fit": fit_seconds,
        "predict": predict_seconds,
    }


if __name__ == "__main__":
    datasets = [name for name in DATASETS if name in sys.argv] or DATASETS
    methods = [name for name in METHODS if name in sys.argv] or METHODS
    rows = []
    for dataset in datasets:
        for method in methods:
            seeds = range(DATASETS[dataset])
            runs = pd.DataFrame(remembered("ranked", measure, dataset, method, s) for s in seeds)
            timed = {
                f"{name}, CPU s": f"{np.mean(runs.pop(name)):.1f}" for name in ("fit", "predict")
            }
            figures = {name: mean_and_deviation(runs[name].tolist()) for name in runs}
            rows.append({"data": dataset, "method": method, **figures, **timed})
    print_table(rows)

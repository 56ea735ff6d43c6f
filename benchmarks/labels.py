"""`fit labels` with no settings, beside the simple rivals, scored on each set's test files."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import hyperbranch as hb
from benchmarks.common import (
    command,
    cpu_seconds,
    data_file,
    labelling,
    network,
    print_table,
    remembered,
    score,
)
from hyperbranch.data.problems import LabelProblem
from hyperbranch.metrics.calibration import calibration_error, reliability

SETS = ["gene-pathway", "dblp", "protein-go", "yeast", "hpo"]
RIVALS = ["frequency", "vote", "spectral", "ease", "ease-closure"]
FACTS = {
    "MRR that `fit` prints": "{printed:.3f}",
    "Hits@10": "{hits@10:.3f}",
    "best 300: mean `exact_probability` / share found": "{promised:.2f} / {found:.2f}",
    "calibration error, annotated nodes": "{new-labels:.3f}",
    "calibration error, new nodes": "{new-nodes:.3f}",
    "seconds": "{seconds:.0f}",
    "memory, GB": "{GB:.1f}",
    "model file, MB": "{MB:.0f}",
}


def held_out(dataset: str, question: str) -> pd.DataFrame:
    return pd.read_csv(
        data_file(dataset, f"test-{question}"), sep="\t", dtype=str, keep_default_na=False
    )


def positions(problem: LabelProblem, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The index of each row's node, and of its label."""
    nodes, labels = pd.Index(problem.graph.ids), pd.Index(problem.taxonomy.ids)
    return nodes.get_indexer(rows["node"]), labels.get_indexer(rows["label"])


def annotation_matrix(problem: LabelProblem, rows: pd.DataFrame) -> csr_array:
    ones = np.ones(len(rows), np.float32)
    return csr_array((ones, positions(problem, rows)), problem.direct.shape)


def is_true(dataset: str, question: str, predictions: pd.DataFrame) -> np.ndarray:
    """Whether each row is a held-out annotation, or an ancestor of one."""
    taxonomy = hb.read_taxonomy(data_file(dataset, "taxonomy"))
    rows, columns = taxonomy.ancestors.nonzero()
    lineages = pd.DataFrame({"label": taxonomy.ids[rows], "above": taxonomy.ids[columns]})
    implied = held_out(dataset, question).merge(lineages)
    true = pd.MultiIndex.from_frame(implied[["node", "above"]])
    return pd.MultiIndex.from_frame(predictions[["node", "label"]].astype(str)).isin(true)


def calibration(dataset: str, question: str, predictions: pd.DataFrame) -> float:
    """The expected calibration error of each node's 10 likeliest labels."""
    top = predictions.query("rank <= 10")
    happened = is_true(dataset, question, top)
    return calibration_error(reliability(happened, top["probability"].to_numpy()))


def scored(dataset: str, model: hb.LabelPredictor) -> dict[str, float]:
    further = model.predict(held_out(dataset, "new-labels"), top=200)
    first = model.predict(held_out(dataset, "new-nodes"), top=200, by="probability")
    return score("new-labels", dataset, further) | score(
        "new-nodes", dataset, first.assign(score=first["probability"])
    )


def calibrated(dataset: str, model: hb.LabelPredictor) -> dict[str, float]:
    """For a quarter of the annotated nodes, and for the test's new nodes."""
    annotated = pd.read_csv(
        data_file(dataset, "annotations"), sep="\t", dtype=str, keep_default_na=False
    )
    asked = {
        "new-labels": annotated["node"].drop_duplicates()[::4],
        "new-nodes": held_out(dataset, "new-nodes"),
    }
    return {
        question: calibration(dataset, question, model.predict(nodes, by="probability"))
        for question, nodes in asked.items()
    }


def shortlist(dataset: str, model: hb.LabelPredictor) -> dict[str, float]:
    """The mean `exact_probability` of the best 300, and the share of them in the test files."""
    best = model.predict(best=300)
    true = pd.concat([held_out(dataset, question) for question in ("new-labels", "new-nodes")])
    return {"promised": best["exact_probability"].mean(), "found": len(best.merge(true)) / 300}


def fitted(dataset: str, *inputs: Any) -> dict[str, float]:
    """The cost of `fit labels` on one core, the MRR that it prints, and its scores."""
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder) / "model.hb", cpu_seconds()
        _, memory = command("fit", "labels", *inputs, "--jobs=1", "-o", path)
        cost = {"seconds": cpu_seconds() - start, "GB": memory, "MB": path.stat().st_size / 1e6}
        model = hb.load(path)
    printed = {"printed": model.scores["mrr"][0]}
    checks = calibrated(dataset, model) | shortlist(dataset, model)
    return cost | printed | scored(dataset, model) | checks


def measure(dataset: str, method: str) -> dict[str, float]:
    if method != "auto":
        return scored(
            dataset, hb.LabelPredictor(method).fit(network(dataset), **labelling(dataset))
        )
    files = labelling(dataset) | {"nodes": data_file(dataset, "nodes")}
    options = [f"--{name}={path}" for name, path in files.items() if path]
    return fitted(dataset, data_file(dataset, "edges"), *options)


if __name__ == "__main__":
    sets = sys.argv[1:] or SETS
    cells = {
        m: {name: remembered("labels", measure, name, m) for name in sets}
        for m in ["auto", *RIVALS]
    }
    print_table(
        [
            {"MRR / Fmax": m} | {n: "{mrr:.3f} / {fmax:.3f}".format(**c) for n, c in row.items()}
            for m, row in cells.items()
        ]
    )
    print_table(
        [
            {"auto": f} | {n: form.format(**c) for n, c in cells["auto"].items()}
            for f, form in FACTS.items()
        ]
    )

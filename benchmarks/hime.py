"""HIME's labels on gene-pathway: the MRR, how it varies with the seed, and an epoch's time."""

from typing import Any

import numpy as np
import pandas as pd
from gensim.models.poincare import PoincareModel

import hyperbranch as hb
from benchmarks.common import (
    labelling,
    mean_and_deviation,
    network,
    print_table,
    process_seconds,
    remembered,
    score,
)
from benchmarks.labels import annotation_matrix, held_out, positions
from hyperbranch.io.inputs import read_labelling
from hyperbranch.metrics.labels import SHORTLIST, hidden_ranks
from hyperbranch.models.hime.branches import BranchTrainer
from hyperbranch.models.hime.settings import HimeSettings
from hyperbranch.training.run import Run

SET = "gene-pathway"
SEEDS = 5


def by_test_files(seed: int) -> dict[str, Any]:
    model = hb.LabelPredictor("hime", seed=seed).fit(network(SET), **labelling(SET))
    problem, test = model.fitted.problem, held_out(SET, "new-labels")
    ranked = model.predict(test["node"].unique(), top=SHORTLIST)
    scores, hidden = np.full(problem.direct.shape, -np.inf), annotation_matrix(problem, test)
    scores[positions(problem, ranked)] = ranked["score"]
    reciprocal = np.zeros(hidden.shape)
    reciprocal[hidden.nonzero()] = 1 / hidden_ranks(scores, hidden, problem.taxonomy.close(hidden))
    return {
        "scores": score("new-labels", SET, ranked),
        "reciprocal ranks": reciprocal[positions(problem, test)].tolist(),
    }


def variation(runs: list[dict[str, Any]]) -> dict[str, str]:
    """The MRR's deviation over seeds, and what it would be if its parts varied independently."""
    labels = held_out(SET, "new-labels")["label"]
    parts = pd.DataFrame(np.transpose([run["reciprocal ranks"] for run in runs]) / len(labels))
    variances = parts.groupby(labels).sum().var(axis=1, ddof=0)
    return {
        "deviation": f"{parts.sum().std(ddof=0):.3f}",
        "of independent annotations": f"{parts.var(axis=1, ddof=0).sum() ** 0.5:.3f}",
        "of independent labels": f"{variances.sum() ** 0.5:.3f}",
        "labels": f"{len(variances)}",
        "the top five's share": f"{variances.nlargest(5).sum() / variances.sum():.0%}",
    }


def epochs() -> dict[str, str]:
    problem = read_labelling(network(SET), **labelling(SET))
    trainer = BranchTrainer(problem.graph, problem.taxonomy, problem.closure, HimeSettings(), Run())
    ours = process_seconds(lambda: trainer.epoch(1), 5)
    pairs = [
        (f"node {node}", f"label {label}")
        for node, label in np.transpose(problem.closure.nonzero())
    ]
    peer = PoincareModel(pairs, size=32, negative=5, burn_in=0)
    theirs = process_seconds(lambda: peer.train(epochs=1))
    return {
        "hime's epoch": f"{ours:.3f} s",
        "gensim's": f"{theirs:.2f} s",
        "lead": f"{theirs / ours:.0f}×",
    }


if __name__ == "__main__":
    runs = [remembered("hime-test", by_test_files, seed) for seed in range(SEEDS)]
    scores = pd.DataFrame([run["scores"] for run in runs])
    print_table([{name: mean_and_deviation(list(scores[name])) for name in scores}])
    print("MRR by seed:", *scores["mrr"], end="\n\n")
    print_table([variation(runs)])
    print_table([epochs()])

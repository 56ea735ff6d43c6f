"""HIME on gene-pathway: by test files, by its paper's protocol, and an epoch beside gensim's."""

import numpy as np
import pandas as pd
from gensim.models.poincare import PoincareModel

import hyperbranch as hb
from benchmarks.common import (
    chosen_settings,
    data_file,
    labelling,
    mean_and_deviation,
    network,
    print_table,
    remembered,
    score,
    seconds,
)
from benchmarks.labels import held_out
from hyperbranch.io.inputs import read_labelling
from hyperbranch.models.hime.branches import BranchTrainer
from hyperbranch.models.hime.settings import HimeSettings
from hyperbranch.training.run import Run

SET = "gene-pathway"
BRANCHED, SINGLE = {"branches": 8, "dim": 32}, {"dim": 256}
RIVALS = {
    "hime": BRANCHED,
    "euhime": BRANCHED,
    "rhime": BRANCHED,
    "poincare": SINGLE,
    "lorentz": SINGLE,
}
"""The paper gives each method 256 dimensions in all."""


def by_test_files(seed: int) -> dict[str, float]:
    labels, links = (
        kind("hime", settings=chosen_settings(SET, kind.task, "hime"), seed=seed).fit(
            network(SET), **labelling(SET)
        )
        for kind in (hb.LabelPredictor, hb.LinkPredictor)
    )
    ranked = labels.predict(held_out(SET, "new-labels"), top=200)
    return score("new-labels", SET, ranked) | score(
        "links", SET, links.predict(pairs=data_file(SET, "test-links"))
    )


def by_protocol(method: str) -> dict[str, float]:
    """Links split 7:3, and annotations 9:1."""
    edges, annotations = (
        pd.read_csv(data_file(SET, name), sep="\t", dtype=str) for name in ("edges", "annotations")
    )
    tests = {
        "links": edges.sample(frac=0.3, random_state=0),
        "labels": annotations.sample(frac=0.1, random_state=0),
    }
    options = {
        "methods": method,
        "settings": RIVALS[method],
        "seeds": 1,
        "jobs": 1,
        **labelling(SET),
    }
    rows = [
        hb.evaluate(task, network(SET), test=test, **options).iloc[0]
        for task, test in tests.items()
    ]
    return pd.concat(rows).drop(["method", "seed", "seconds"]).dropna().to_dict()


def epochs() -> dict[str, str]:
    problem = read_labelling(network(SET), **labelling(SET))
    trainer = BranchTrainer(
        problem.graph, problem.taxonomy, problem.closure, HimeSettings(**BRANCHED), Run()
    )
    ours = seconds(lambda: trainer.epoch(1), 5)
    pairs = [
        (f"node {node}", f"label {label}")
        for node, label in np.transpose(problem.closure.nonzero())
    ]
    peer = PoincareModel(pairs, size=32, negative=5, burn_in=0)
    theirs = seconds(lambda: peer.train(epochs=1))
    return {
        "hime's epoch": f"{ours:.3f} s",
        "gensim's": f"{theirs:.2f} s",
        "lead": f"{theirs / ours:.0f}×",
    }


if __name__ == "__main__":
    runs = [remembered("hime-test", by_test_files, seed) for seed in range(3)]
    print_table([{name: mean_and_deviation([run[name] for run in runs]) for name in runs[0]}])
    print_table([epochs()])
    cells = {method: remembered("hime-protocol", by_protocol, method) for method in RIVALS}
    print_table(
        [
            {"measure": name}
            | {m: f"{cell[name]:.3f}" if name in cell else "" for m, cell in cells.items()}
            for name in cells["hime"]
            if name not in ("mrr", "hits@10", "fmax")
        ]
    )

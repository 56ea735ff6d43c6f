"""WordNet's noun closure in 10 dimensions, and an epoch of training beside gensim's on a slice."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from gensim.models.poincare import PoincareModel
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import hyperbranch as hb
from benchmarks.common import command, cpu_seconds, print_table, process_seconds, remembered
from scripts.wordnet import Nouns

SCORED_NODES = 5_000
SLICE = 30_000

Distances = Callable[[int], np.ndarray]
"""From a node to numbers that rise with its distance to each node."""


@cache
def closure() -> pd.DataFrame:
    nouns = Nouns()
    pairs = [(sense, above) for sense in nouns.senses for above in sorted(nouns.ancestors(sense))]
    return pd.DataFrame(pairs, columns=["source", "target"])


def on_hyperboloid(x: np.ndarray) -> Distances:
    mirrored = x * np.r_[1, -np.ones(x.shape[1] - 1)]
    return lambda node: mirrored @ x[node]


def in_ball(x: np.ndarray) -> Distances:
    gaps = 1 - np.vecdot(x, x)
    return lambda node: cdist(x[[node]], x, "sqeuclidean")[0] / gaps


def ranking_quality(pairs: pd.DataFrame, ids: pd.Index, distances: Distances) -> dict[str, str]:
    """Rank a sample of nodes' ancestors among their non-ancestors, as Nickel and Kiela do."""
    ends = tuple(ids.get_indexer(pairs[end]) for end in ("source", "target"))
    ancestors, precisions, all_ranks = csr_array((np.ones(len(pairs)), ends)), [], []
    for node in np.random.default_rng(0).permutation(np.unique(ends[0]))[:SCORED_NODES]:
        found = distances(node)
        found[node] = np.inf
        own = np.sort(found[ancestors[[node]].indices])
        ranks = np.searchsorted(np.sort(found[found <= own[-1]]), own, "right")
        precisions.append(np.mean(np.arange(1, len(own) + 1) / ranks))
        all_ranks.extend(ranks - np.arange(len(own)))
    return {"MAP": f"{np.mean(precisions):.3f}", "mean rank": f"{np.mean(all_ranks):.1f}"}


def measure(method: str, *settings: str) -> list[dict[str, str]]:
    """Fit and export by the command line, and score each exported table."""
    with tempfile.TemporaryDirectory() as folder:
        edges, model, table = (Path(folder) / name for name in ("in.tsv", "model.hb", "out.tsv"))
        closure().to_csv(edges, sep="\t", index=False)
        options = [f"--set={each}" for each in ("hierarchy=true", "dim=10", *settings)]
        start = cpu_seconds()
        command("fit", "links", edges, "--method", method, *options, "-o", model)
        seconds, rows = cpu_seconds() - start, []
        for coordinates, distances in {"ball": in_ball, "hyperboloid": on_hyperboloid}.items():
            command("export", model, "--coordinates", coordinates, "-o", table)
            points = pd.read_csv(table, sep="\t", index_col="id").loc[:, "x0":]
            quality = ranking_quality(closure(), points.index, distances(points.to_numpy().copy()))
            name = ", ".join([method, *settings])
            rows.append({"fit": name, "export": coordinates, **quality, "CPU s": f"{seconds:.0f}"})
    return rows


def epochs(pairs: pd.DataFrame) -> dict[str, str]:
    """With few negatives, as gensim draws a batch of them again whenever two are the same."""
    graph, settings = hb.read_graph(pairs), {"hierarchy": True, "negatives": 5, "epochs": 20}
    model = hb.LinkPredictor("poincare", settings=settings, jobs=1)
    ours = process_seconds(lambda: model.fit(graph), 2) / 20
    peer = PoincareModel(
        list(pairs.itertuples(index=False, name=None)), size=10, negative=5, burn_in=0
    )
    theirs = process_seconds(lambda: peer.train(epochs=1))
    return {
        "pairs": f"{len(pairs):,}",
        "our epoch": f"{ours:.3f} s",
        "gensim's": f"{theirs:.1f} s",
        "lead": f"{theirs / ours:.0f}×",
    }


if __name__ == "__main__":
    fits = [["lorentz"], ["poincare"], ["lorentz", "placement=trained"]]
    print_table([row for fit in fits for row in remembered("wordnet", measure, *fit)])
    print_table([epochs(closure()[:SLICE])])

"""WordNet's noun closure in 10 dimensions, and an epoch of training beside gensim's on a slice."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from gensim.models.poincare import PoincareModel
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import hyperbranch as hb
from benchmarks.common import command, cpu_seconds, print_table, process_seconds
from scripts.wordnet import Nouns

SCORED_NODES = 5_000
SLICE = 30_000

Distances = Callable[[int], np.ndarray]
"""From a node to numbers that rise with its distance to each node."""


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


def measure(pairs: pd.DataFrame, method: str, coordinates: str, folder: Path) -> dict[str, str]:
    """Fit and export by the command line, and score the exported table."""
    edges, model, table = (folder / name for name in ("edges.tsv", f"{method}.hb", f"{method}.tsv"))
    pairs.to_csv(edges, sep="\t", index=False)
    start, settings = cpu_seconds(), ["--set", "hierarchy=true", "--set", "dim=10"]
    command("fit", "links", edges, "--method", method, *settings, "-o", model)
    seconds = cpu_seconds() - start
    command("export", model, "--coordinates", coordinates, "-o", table)
    points = pd.read_csv(table, sep="\t", float_precision="round_trip")
    distances = {"ball": in_ball, "hyperboloid": on_hyperboloid}[coordinates]
    quality = ranking_quality(
        pairs, pd.Index(points["id"]), distances(points.loc[:, "x0":].to_numpy().copy())
    )
    return {"method": method, "export": coordinates, **quality, "CPU s": f"{seconds:.0f}"}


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
    pairs = closure()
    with tempfile.TemporaryDirectory() as folder:
        rows = [("lorentz", "hyperboloid"), ("poincare", "ball")]
        print_table([measure(pairs, *row, Path(folder)) for row in rows])
    print_table([epochs(pairs[:SLICE])])

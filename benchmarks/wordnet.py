"""WordNet's noun closure in 10 dimensions, and an epoch beside gensim's on a slice of it.

Name poincare for the ball, under the same settings.
"""

import sys
import time

import numpy as np
import pandas as pd
from gensim.models.poincare import PoincareModel
from scipy.sparse import csr_array

import hyperbranch as hb
from benchmarks.common import chosen_settings, print_table, remembered, seconds
from scripts.wordnet import Nouns

SCORED_NODES = 5_000
SLICE = 30_000


def closure() -> pd.DataFrame:
    nouns = Nouns()
    pairs = [(sense, above) for sense in nouns.senses for above in sorted(nouns.ancestors(sense))]
    return pd.DataFrame(pairs, columns=["source", "target"])


def mean_average_precision(pairs: pd.DataFrame, points: pd.DataFrame) -> float:
    """Rank a sample of nodes' ancestors among its non-ancestors, by distance."""
    ids, x = pd.Index(points["id"]), points.loc[:, "x0":].to_numpy()
    ends = tuple(ids.get_indexer(pairs[end]) for end in ("source", "target"))
    ancestors, mirrored = (
        csr_array((np.ones(len(pairs)), ends)),
        x * np.r_[1, -np.ones(x.shape[1] - 1)],
    )
    precisions = []
    for node in np.random.default_rng(0).permutation(np.unique(ends[0]))[:SCORED_NODES]:
        gaps = mirrored @ x[node]
        gaps[node] = np.inf
        own = np.sort(gaps[ancestors[[node]].indices])
        ranks = np.searchsorted(np.sort(gaps[gaps <= own[-1]]), own, "right")
        precisions.append(np.mean(np.arange(1, len(own) + 1) / ranks))
    return float(np.mean(precisions))


def measure(method: str) -> dict[str, str]:
    pairs, start = closure(), time.perf_counter()
    model = hb.LinkPredictor(method, settings=chosen_settings("wordnet", "links", "lorentz")).fit(
        pairs
    )
    minutes = (time.perf_counter() - start) / 60
    quality = mean_average_precision(pairs, model.embeddings("hyperboloid"))
    return {
        "method": method,
        "pairs": f"{len(pairs):,}",
        "MAP": f"{quality:.3f}",
        "minutes": f"{minutes:.1f}",
    }


def epochs() -> dict[str, str]:
    """With few negatives, as gensim draws a batch of them again whenever two are the same."""
    pairs, settings = closure()[:SLICE], {"hierarchy": True, "negatives": 5, "epochs": 20}
    graph = hb.read_graph(pairs)
    ours = (
        seconds(lambda: hb.LinkPredictor("poincare", settings=settings, jobs=1).fit(graph), 2) / 20
    )
    peer = PoincareModel(
        list(pairs.itertuples(index=False, name=None)), size=10, negative=5, burn_in=0
    )
    theirs = seconds(lambda: peer.train(epochs=1))
    return {
        "pairs": f"{SLICE:,}",
        "our epoch": f"{ours:.3f} s",
        "gensim's": f"{theirs:.1f} s",
        "lead": f"{theirs / ours:.0f}×",
    }


if __name__ == "__main__":
    print_table([remembered("wordnet", measure, method) for method in sys.argv[1:] or ["lorentz"]])
    print_table([epochs()])

"""Whether khime gains from hyperbolic space and from branches, where the taxonomy is deep.

    python -m benchmarks.geometry [DATASET]...

A fifth of the training annotations are hidden at random, the same for every variant. The test files
are not read.
"""

import sys
from functools import cache

import numpy as np

from benchmarks.common import labelling, network, print_table, remembered
from hyperbranch.data.splits import hide_annotations
from hyperbranch.io.inputs import read_labelling
from hyperbranch.metrics.labels import hidden_ranks
from hyperbranch.models.columns import blocks
from hyperbranch.models.khime.model import Khime
from hyperbranch.models.khime.settings import KhimeSettings
from hyperbranch.tasks.labels.hidden import HiddenAnnotations
from hyperbranch.training.run import Run

SETS = ["yeast", "hpo"]
SHAPES = [(2, 4), (32, 4), (8, 4), (32, 1), (2, 1)]
"""Dimensions and branches."""
SHARED_SETTINGS = {"epochs": 10, "layers": 0}
RARE = 10
"""A rare label is on at most this many nodes in training, its descendants' included."""


@cache
def hidden_annotations(dataset: str) -> HiddenAnnotations:
    problem = read_labelling(network(dataset), *labelling(dataset).values())
    count = min(problem.direct.nnz // 5, 10_000)
    hidden = hide_annotations(problem, 0, count, np.random.default_rng(0))
    return HiddenAnnotations.taken_from(problem, hidden)


def measure(dataset: str, space: str, dim: int, branches: int, seed: int) -> dict[str, list[float]]:
    """The reciprocal rank of each hidden annotation whose label some node has."""
    hidden = hidden_annotations(dataset)
    problem = hidden.training
    settings = KhimeSettings(space=space, dim=dim, branches=branches, **SHARED_SETTINGS)
    model = Khime.fit(problem, Khime.resolve(problem, settings), Run(seed))
    known, wanted, implied = (
        each[:, model.labels] for each in (problem.closure, hidden.direct, hidden.closure)
    )
    ranks = []
    for nodes in blocks(np.flatnonzero(wanted.sum(axis=1)), len(model.labels)):
        scores = np.where(known[nodes].toarray(), -np.inf, model.heads(problem, nodes).specific)
        ranks.append(hidden_ranks(scores, wanted[nodes], implied[nodes]))
    found, is_rare = 1 / np.concatenate(ranks), known.sum(axis=0)[wanted.nonzero()[1]] <= RARE
    return {"all": found.tolist(), "rare": found[is_rare].tolist()}


def row(dataset: str, dim: int, branches: int) -> dict[str, object]:
    curved, flat = (
        remembered("geometry", measure, dataset, space, dim, branches, 0)
        for space in ("lorentz", "euclidean")
    )
    cells: dict[str, object] = {"set": dataset, "dim": dim, "branches": branches}
    for labels in curved:
        gains = np.subtract(curved[labels], flat[labels])
        cells |= {
            f"{labels}: hyperbolic": f"{np.mean(curved[labels]):.3f}",
            f"{labels}: flat": f"{np.mean(flat[labels]):.3f}",
            f"{labels}: gain": f"{gains.mean():+.3f} ± {gains.std() / len(gains) ** 0.5:.3f}",
        }
    print(cells, {labels: len(curved[labels]) for labels in curved}, file=sys.stderr)
    return cells


if __name__ == "__main__":
    print_table([row(dataset, *shape) for dataset in sys.argv[1:] or SETS for shape in SHAPES])

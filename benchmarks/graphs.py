"""Power-law graphs with clustering, and annotations that follow their structure."""

from pathlib import Path

import numba
import numpy as np
import pandas as pd

EDGES_A_NODE = 5


@numba.njit(cache=True)
def _grow(nodes: int, closing: float) -> np.ndarray:
    """Holme and Kim's model: attach by degree, and then often to a neighbour of that node."""
    np.random.seed(0)  # noqa: NPY002, as Numba's own generator has no other way in
    edges = np.zeros((nodes * EDGES_A_NODE, 2), np.int32)
    for row in range(EDGES_A_NODE, len(edges)):
        node, draws = row // EDGES_A_NODE, np.random.random(3)  # noqa: NPY002
        if row % EDGES_A_NODE and draws[0] < closing:
            other = edges[edges[row - 1, 1] * EDGES_A_NODE + int(draws[1] * EDGES_A_NODE), 1]
        else:
            other = edges[int(draws[1] * node * EDGES_A_NODE), int(draws[2] < 0.5)]
        edges[row, 0], edges[row, 1] = node, other
    return edges


def power_law(edges: int) -> np.ndarray:
    """About so many distinct edges. A node's first edge goes to an older node."""
    grown = _grow(edges // EDGES_A_NODE, 0.5)
    grown = grown[grown[:, 0] != grown[:, 1]]
    keys = grown[:, 0].astype(np.int64) << 32 | grown[:, 1]
    return grown[np.sort(np.unique(keys, return_index=True)[1])]


def write_network(folder: Path, edges: int) -> None:
    """edges.tsv, nodes.tsv with 1,000 of the nodes, and 512 labels in a tree, on half of them."""
    pairs, rng = power_law(edges), np.random.default_rng(0)
    nodes = pairs.max() + 1
    topics = rng.integers(512, size=(nodes, 2))
    _, firsts = np.unique(pairs[:, 0], return_index=True)
    for node, older in pairs[firsts][rng.random(len(firsts)) < 0.7].tolist():
        topics[node, 0] = topics[older, 0]
    annotated, terms = np.flatnonzero(rng.random(nodes) < 0.5), np.arange(1, 585)
    tables = {
        "edges": {"source": pairs[:, 0], "target": pairs[:, 1]},
        "nodes": {"node": rng.choice(nodes, 1000, replace=False)},
        "taxonomy": {"child": terms, "parent": (terms - 1) // 8},
        "annotations": {"node": annotated.repeat(2), "label": 73 + topics[annotated].ravel()},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.tsv", sep="\t", index=False)

"""Sampling positive and negative pairs."""

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel

_MAX_REPEATS = 8


def edges_by_strength(graph: Graph) -> Array:
    """The edges of one epoch. Each comes once, or as often as it is stronger than the median."""
    if graph.weights is None or not graph.n_edges:
        return graph.edges
    strengths = 1 / graph.weights if graph.weighting == "length" else graph.weights
    repeats = np.rint(strengths / np.median(strengths)).clip(1, _MAX_REPEATS)
    return graph.edges.repeat(repeats.astype(int), axis=0)


def inverse_cdf(totals: Array, draws: Array) -> Array:
    """An index for each uniform draw in [0, 1). `totals` is the cumulative sum of the weights."""
    # Rounding can lift a draw to the grand total, so the last bin has no upper edge.
    return np.searchsorted(totals[:-1], draws * totals[-1], side="right")


def sample_weighted(totals: Array, count: int, rng: np.random.Generator) -> Array:
    """Independent draws by cumulative weights. Sorting them makes the search much faster."""
    return rng.permutation(inverse_cdf(totals, np.sort(rng.random(count))))


def sample_positives(matrix: csr_array, rows: Array, rng: np.random.Generator) -> Array:
    """One random nonzero column of each row. No row may be empty."""
    return matrix.indices[rng.integers(matrix.indptr[rows], matrix.indptr[rows + 1])]


def sample_negatives(matrix: csr_array, rows: Array, count: int, rng: np.random.Generator) -> Array:
    """(rows, count) uniform draws among each row's zero columns, or −1 if the row is full.

    The matrix must have sorted indices.
    """
    draws = rng.random((len(rows), count))
    return _nth_absent_columns(matrix.indptr, matrix.indices, matrix.shape[1], rows, draws)


@kernel()
def _nth_absent_columns(
    starts: Array, columns: Array, width: int, rows: Array, draws: Array
) -> Array:
    """Finds the n-th absent column by bisection, since rejection stalls on a nearly full row."""
    picked = np.full(draws.shape, -1, np.int32)
    for at, row in enumerate(rows):
        start, present = starts[row], starts[row + 1] - starts[row]
        for draw in range(draws.shape[1] if present < width else 0):
            nth = int(draws[at, draw] * (width - present))
            passed, span = 0, present + 1
            while span > 1:
                half = span // 2
                probe = passed + half - 1
                passed += half * (columns[start + probe] - probe <= nth)
                span -= half
            picked[at, draw] = nth + passed
    return picked

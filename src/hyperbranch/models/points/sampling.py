"""Drawing the wrong partners that a true pair is trained against."""

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel


def pick_weighted(totals: Array, draws: Array) -> Array:
    """An index for each draw in [0, 1), by the running totals of the weights."""
    # Rounding can lift a draw to the grand total, so the last bin has no upper edge.
    return np.searchsorted(totals[:-1], draws * totals[-1], side="right")


def draw_weighted(totals: Array, count: int, rng: np.random.Generator) -> Array:
    """Independent draws. Searching for them in rising order is several times faster."""
    return rng.permutation(pick_weighted(totals, np.sort(rng.random(count))))


def draw_present(matrix: csr_array, rows: Array, rng: np.random.Generator) -> Array:
    """One of the columns of each row. No row may be empty."""
    return matrix.indices[rng.integers(matrix.indptr[rows], matrix.indptr[rows + 1])]


def draw_absent(matrix: csr_array, rows: Array, count: int, rng: np.random.Generator) -> Array:
    """(rows, count) columns that each row lacks, evenly, or −1 where it lacks none.

    The matrix must have sorted indices.
    """
    draws = rng.random((len(rows), count))
    return _absent(matrix.indptr, matrix.indices, matrix.shape[1], rows, draws)


@kernel()
def _absent(starts: Array, columns: Array, width: int, rows: Array, draws: Array) -> Array:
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

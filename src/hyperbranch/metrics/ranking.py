"""The best columns of each row of a block of scores."""

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel

_LONGEST_INSERTION = 256


def top_k(block: Array, k: int) -> Array:
    """(rows, min(k, columns)) each row's best columns, best first. Ties go to the lower column.

    A caller that bars entries sets them to −inf, and drops those that still come back.
    """
    k = min(k, block.shape[1])
    if not 0 < k <= _LONGEST_INSERTION:
        return np.argsort(-block, axis=1, kind="stable")[:, :k]
    return _insert_best(np.ascontiguousarray(block), k)


@kernel()
def _insert_best(block: Array, k: int) -> Array:
    best = np.empty((len(block), k), np.int64)
    values = np.empty(k, block.dtype)
    for row in range(len(block)):
        scores, columns = block[row], best[row]
        for column in range(len(scores)):
            score = scores[column]
            if column >= k and not score > values[k - 1]:
                continue
            place = min(column, k - 1)
            while place > 0 and values[place - 1] < score:
                values[place], columns[place] = values[place - 1], columns[place - 1]
                place -= 1
            values[place], columns[place] = score, column
    return best

"""The matrix of node features, with its rows in the order of the nodes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from hyperbranch.data.ids import first_rows
from hyperbranch.data.sources import place_rows
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import InputSummary, counted
from hyperbranch.errors import InputError


def arrange_features(
    matrix: Any, nodes: Array, ids: Array, summary: InputSummary, show: Callable[[int], str]
) -> Array | sparse.csr_array:
    """A float32 row for each of `ids`, where `nodes` gives each row's node. Others get zeros."""
    if matrix.ndim and matrix.shape[0] != len(nodes):
        raise InputError(
            f"{summary.source} has {matrix.shape[0]:,} rows for {counted(len(nodes), 'node')}"
        )
    matrix = _checked(matrix, summary.source, show)
    first = first_rows(nodes)
    again = (first != np.arange(len(nodes))) & (nodes >= 0)
    rows = np.flatnonzero(again)
    if len(clashes := rows[(matrix[rows] != matrix[first[rows]]).nonzero()[0]]):
        raise InputError(
            f"{summary.source}, {show(clashes[0])} has other features in an earlier row. Keep one"
        )
    kept = np.flatnonzero(summary.drop_rows(nodes >= 0, again, "a duplicate", show))
    if lacking := len(ids) - len(kept):
        example = ids[np.setdiff1d(np.arange(len(ids)), nodes)[0]]
        summary.notes.append(
            f"the features are zero for {counted(lacking, 'node')} without a row, such as {example}"
        )
    return place_rows(matrix[kept], nodes[kept], len(ids))


def _checked(matrix: Any, source: str, show: Callable[[int], str]) -> Any:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or 0 in matrix.shape:
        raise InputError(
            f"{source} holds {matrix.dtype} of shape {matrix.shape}, and features are a matrix of "
            "numbers with one row a node"
        )
    with np.errstate(over="ignore"):
        matrix = matrix.astype(np.float32)
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
    with np.errstate(invalid="ignore"):  # 0 times what is not finite is NaN
        bad = np.flatnonzero(matrix @ np.zeros(matrix.shape[1], np.float32))
    if len(bad):
        raise InputError(f"{source}, {show(bad[0])} has a feature that is missing or not finite")
    return matrix

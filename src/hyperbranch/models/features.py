"""Node features, scaled or condensed."""

from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from hyperbranch.data.stored import Array

Features: TypeAlias = Array | sparse.csr_array

_SPARSE_BELOW = 0.25


def is_sparse(features: Features) -> bool:
    """Whether most values are zero. The values decide, not the file that they came from."""
    filled = np.count_nonzero(features.data if sparse.issparse(features) else features)
    return filled < _SPARSE_BELOW * features.shape[0] * features.shape[1]


def scaled(features: Features, scaling: str, fitted_rows: int | None = None) -> Features:
    """Rows of unit "sum" or "length", or "standard" columns. A zero row or column stays zero.

    With `fitted_rows`, so many first rows set the scale, and rows appended later follow it.
    """
    if is_sparse(features[:fitted_rows]):
        features = sparse.csr_array(features, copy=True)
        features.eliminate_zeros()
    elif sparse.issparse(features):
        features = features.toarray()  # type: ignore[union-attr]
    if scaling == "standard":
        return _standardised(features, features[:fitted_rows])
    if scaling == "none":
        return features
    return normalize(features, {"sum": "l1", "length": "l2"}[scaling])


def comparable(features: Features) -> Features:
    """Features on a common scale.

    Mostly empty features are taken for counts of words: rare columns weigh more, and rows have
    length 1. Others are standardised.
    """
    if not is_sparse(features):
        return scaled(features, "standard")
    rows = sparse.csr_array(features)
    rarity = np.log((1 + rows.shape[0]) / (1 + (rows != 0).sum(axis=0))) + 1
    return scaled(rows @ sparse.diags_array(rarity.astype(np.float32)), "length")


def condensed(features: Features, width: int, seed: int) -> Array:
    """Dense float32 rows of at most `width` columns, for methods that cannot take many."""
    return leading_components(comparable(features), width, seed)


def leading_components(rows: Features, width: int, seed: int) -> Array:
    """The rows as a dense matrix or, if they have over `width` columns, their truncated SVD."""
    if rows.shape[1] <= width:
        return rows if isinstance(rows, np.ndarray) else rows.toarray()
    left, values, _ = randomized_svd(rows, min(width, rows.shape[0]), random_state=seed % 2**32)
    return (left * values).astype(np.float32)


def _standardised(features: Features, fitted: Features) -> Features:
    """Mean 0 and deviation 1. Centring would fill a sparse column, so its top becomes 1 instead."""
    if isinstance(features, np.ndarray):
        deviation = fitted.std(0, dtype=np.float64).astype(np.float32)
        centre = fitted.mean(0, dtype=np.float64).astype(np.float32)
        return (features - centre) / np.where(deviation > 0, deviation, 1)
    tops = abs(fitted).max(axis=0).toarray().ravel()
    features.data /= np.where(tops > 0, tops, 1)[features.indices]
    return features

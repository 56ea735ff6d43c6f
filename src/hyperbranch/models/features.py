"""Node features, scaled or condensed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from hyperbranch.data.sources import Matrix, dense
from hyperbranch.data.stored import Array, Stored
from hyperbranch.numerics.spectral import truncated_svd
from hyperbranch.numerics.tf_idf import smooth_idf, tf_idf

_SPARSE_BELOW = 0.25
_FEWEST_WORDS = 32


def is_sparse(features: Matrix) -> bool:
    """Whether most values are zero. The values decide, not the file that they came from."""
    filled = np.count_nonzero(features.data if sparse.issparse(features) else features)
    return filled < _SPARSE_BELOW * features.shape[0] * features.shape[1]


def scaled(features: Matrix, scaling: str, fitted_rows: int | None = None) -> Matrix:
    """The features with each row's "sum" or "length" scaled to 1, or with "standard" columns.

    A row or column of zeros stays zero. If `fitted_rows` is given, only that many first rows set
    the scale, so rows that were appended after a fit do not change it.
    """
    if is_sparse(features[:fitted_rows]):
        features = sparse.csr_array(features, copy=True)
        features.eliminate_zeros()
    else:
        features = dense(features)
    if scaling == "standard":
        return _standardised(features, features[:fitted_rows])
    if scaling == "none":
        return features
    from sklearn.preprocessing import normalize

    return normalize(features, {"sum": "l1", "length": "l2"}[scaling])


def directions_of(rows: Array) -> Array:
    """Rows of length 1. A row that is mere rounding error stays short, unlike in `unit_rows`."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.where(lengths < 10 * np.finfo(rows.dtype).eps, 1, lengths)[:, None]


def comparable(features: Matrix) -> Matrix:
    """Features on a common scale.

    Mostly empty features are taken for counts of words: rare columns weigh more, and rows have
    length 1. Others are standardised.
    """
    if not is_sparse(features):
        return scaled(features, "standard")
    return scaled(sparse.csr_array(features) @ sparse.diags_array(smooth_idf(features)), "length")


def condensed(features: Matrix, width: int, seed: int) -> Array:
    """Dense float32 rows of at most `width` columns, for methods that cannot take many."""
    return leading_components(comparable(features), width, seed)


def leading_components(rows: Matrix, width: int, seed: int) -> Array:
    """The rows as a dense matrix or, if they have over `width` columns, their truncated SVD."""
    if rows.shape[1] <= width:
        return dense(rows)
    left, values, _ = truncated_svd(rows, min(width, rows.shape[0]), seed)
    return (left * values).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Condenser(Stored, stored_as="Condenser"):
    """Turns features into a few dense columns, in a way that also serves nodes that come later.

    Many mostly empty columns are taken for counts of words. They become the TF-IDF of the counts'
    square roots, so that a repeated word adds less and less. Other features are standardised. If
    there are too many columns, their truncated SVD replaces them.
    """

    mean: Array | None
    """(features,), or None for counts of words, which stay sparse."""
    scale: Array
    """(features,) the inverse document frequency, or the inverse of the standard deviation."""
    components: Array | None = None
    """(features, width), or None where the columns are few enough."""

    @classmethod
    def fit(cls, features: Matrix, width: int, seed: int) -> Self:
        nodes, columns = features.shape
        if columns >= _FEWEST_WORDS and is_sparse(features):
            condenser = cls(None, smooth_idf(features))
        else:
            values = dense(features)
            deviation = values.std(axis=0, dtype=float)
            scale = 1 / np.where(deviation > 0, deviation, 1)
            condenser = cls(values.mean(axis=0, dtype=float).astype("f"), scale.astype("f"))
        if columns <= width:
            return condenser
        rows = condenser.scaled(features)
        _, _, components = truncated_svd(rows, min(width, nodes), seed)
        return replace(condenser, components=np.ascontiguousarray(components.T, np.float32))

    @property
    def counts_words(self) -> bool:
        return self.mean is None

    def scaled(self, features: Matrix) -> Matrix:
        """All the columns: sparse rows of length 1 for counts of words, and otherwise dense."""
        if self.mean is None:
            counts = sparse.csr_array(features)
            return tf_idf(counts.sign() * abs(counts).sqrt(), self.scale)
        return (dense(features) - self.mean) * self.scale

    def transform(self, features: Matrix) -> Array:
        """(nodes, at most width) float32."""
        rows = self.scaled(features)
        return dense(rows) if self.components is None else rows @ self.components


def _standardised(features: Matrix, fitted: Matrix) -> Matrix:
    """Columns of mean 0 and deviation 1, as measured on the `fitted` rows.

    Centring would fill a sparse column, so that is divided by its largest magnitude instead.
    """
    if isinstance(features, np.ndarray):
        deviation = fitted.std(0, dtype=np.float64).astype(np.float32)
        centre = fitted.mean(0, dtype=np.float64).astype(np.float32)
        return (features - centre) / np.where(deviation > 0, deviation, 1)
    tops = abs(fitted).max(axis=0).toarray().ravel()
    features.data /= np.where(tops > 0, tops, 1)[features.indices]
    return features

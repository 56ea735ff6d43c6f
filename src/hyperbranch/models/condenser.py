"""Node features as a few dense columns, by a transform that also serves nodes that arrive later."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from hyperbranch.data.sources import Matrix, unit_rows
from hyperbranch.data.stored import Array, Stored
from hyperbranch.models.features import is_sparse

_FEWEST_WORDS = 32


@dataclass(frozen=True, eq=False)
class Condenser(Stored, stored_as="Condenser"):
    """Many mostly empty columns are taken for counts of words, and get TF-IDF weights, with
    the root of each count so that a repeated word adds less and less.

    Other features are standardised. Too many columns give way to their truncated SVD.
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
            frequency = np.log((1 + nodes) / (1 + (features != 0).sum(axis=0))) + 1
            condenser = cls(None, frequency.astype(np.float32))
        else:
            values = _dense(features)
            deviation = values.std(axis=0, dtype=float)
            scale = 1 / np.where(deviation > 0, deviation, 1)
            condenser = cls(values.mean(axis=0, dtype=float).astype("f"), scale.astype("f"))
        if columns <= width:
            return condenser
        rows = condenser.scaled(features)
        _, _, components = randomized_svd(rows, min(width, nodes), random_state=seed % 2**32)
        return replace(condenser, components=np.ascontiguousarray(components.T, np.float32))

    @property
    def counts_words(self) -> bool:
        return self.mean is None

    def scaled(self, features: Matrix) -> Matrix:
        """All the columns: sparse rows of length 1 for counts of words, and otherwise dense."""
        if self.mean is None:
            counts = sparse.csr_array(features)
            return unit_rows(counts.sign() * abs(counts).sqrt() @ sparse.diags_array(self.scale))
        return (_dense(features) - self.mean) * self.scale

    def transform(self, features: Matrix) -> Array:
        """(nodes, at most width) float32."""
        rows = self.scaled(features)
        return _dense(rows) if self.components is None else rows @ self.components


def _dense(rows: Matrix) -> Array:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()

"""How alike two nodes are, by one source."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from hyperbranch.data.sources import Matrix, Source
from hyperbranch.data.stored import Array
from hyperbranch.models.sources import network_rows

_DENSE_ABOVE = 0.05
"""A column that this share of the nodes have is faster to multiply as a dense one."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """The cosine of two nodes' rows or, with a steepness s, (exp(s·cosine) − 1)/(exp(s) − 1)."""

    rows: Matrix
    """(nodes, columns) of length 1 or 0."""
    steepness: float = 0.0

    def between(self, first: Array, second: Array) -> Array:
        """(len(first), len(second)) float32."""
        common, rare = self._parts
        values = common[first] @ common[second].T
        if rare.nnz:
            values += (rare[first] @ rare[second].T).toarray()
        if self.steepness:
            values = np.expm1(self.steepness * values) / np.expm1(np.float32(self.steepness))
        return values

    @cached_property
    def _parts(self) -> tuple[Array, sparse.csr_array]:
        if isinstance(self.rows, np.ndarray):
            return self.rows, sparse.csr_array((len(self.rows), 0), dtype=np.float32)
        n_nodes, n_columns = self.rows.shape
        common = np.bincount(self.rows.indices, minlength=n_columns) > _DENSE_ABOVE * n_nodes
        return self.rows[:, common].toarray(), self.rows[:, ~common]


def source_kernels(
    sources: Iterable[Source], sharpness: Mapping[str, float], steepness: float
) -> dict[str, Kernel]:
    """`sharpness` holds each network's power on its strengths. `steepness` is for sequences."""
    return {
        source.name: Kernel(network_rows(source.rows, sharpness[source.name]))
        if source.kind == "network"
        else Kernel(source.rows, steepness if source.kind == "sequences" else 0.0)
        for source in sources
    }

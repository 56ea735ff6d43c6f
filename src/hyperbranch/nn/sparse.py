"""Compressed sparse rows on tensors: features, and the neighbours that a layer gathers from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from hyperbranch.data.stored import Array


@dataclass(frozen=True, eq=False)
class SparseRows:
    indptr: Tensor
    """(rows + 1,) int32."""
    columns: Tensor
    """(entries,) int32."""
    values: Tensor
    """(entries,)."""

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def rows(self) -> Tensor:
        """(entries,) the row of each entry."""
        return torch.repeat_interleave(self.indptr.diff(), output_size=len(self.columns))


@dataclass(frozen=True, eq=False)
class Neighbours(SparseRows):
    """One row a target node, which holds the node itself and its neighbours.

    Columns number the source nodes, and the targets are the first of those. `values` is the number
    of neighbours that an entry stands for, which is above 1 where they were sampled.
    """

    degrees: Tensor
    """(sources,) each node's degree in the whole graph, its self-loop included."""
    curvatures: Tensor
    """The distinct inputs of the curvature MLP."""
    curvature_index: Tensor
    """(entries,) int32: which of them each entry has."""

    @cached_property
    def log_counts(self) -> Tensor:
        return self.values.log()

    @cached_property
    def symmetric_weights(self) -> Tensor:
        """1/√(dᵢdⱼ), as in a GCN."""
        scale = self.degrees.rsqrt()
        return self.values * scale[self.rows] * scale[self.columns]

    @cached_property
    def mean_weights(self) -> Tensor:
        """The mean over the neighbours, without the node itself."""
        others = (self.degrees - 1).clamp_min(1)
        return self.values / others[self.rows] * (self.rows != self.columns)


def as_input(features: Array | csr_array, device: str | torch.device) -> Tensor | SparseRows:
    if isinstance(features, np.ndarray):
        return torch.tensor(features, dtype=torch.float32, device=device)
    indptr, columns = (torch.from_numpy(part).int() for part in (features.indptr, features.indices))
    values = torch.from_numpy(features.data).float()
    return SparseRows(indptr.to(device), columns.to(device), values.to(device))

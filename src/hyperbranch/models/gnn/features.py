"""Node features, scaled for the first layer."""

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from torch import Tensor

from hyperbranch.data.stored import Array
from hyperbranch.nn.sparse import SparseRows

Features = Array | sparse.csr_array

_SPARSE_BELOW = 0.25


def is_sparse(features: Features) -> bool:
    """Whether most values are zero. The values decide, not the file that they came from."""
    filled = np.count_nonzero(features.data if sparse.issparse(features) else features)
    return filled < _SPARSE_BELOW * features.shape[0] * features.shape[1]


def scaled(features: Features, scaling: str) -> Features:
    """Rows of unit "sum" or "length", or "standard" columns. A zero row or column stays zero."""
    if is_sparse(features):
        features = sparse.csr_array(features, copy=True)
        features.eliminate_zeros()
    elif sparse.issparse(features):
        features = features.toarray()  # type: ignore[union-attr]
    if scaling == "standard":
        return _standardised(features)
    if scaling == "none":
        return features
    return normalize(features, {"sum": "l1", "length": "l2"}[scaling])


def as_input(features: Features, device: str) -> Tensor | SparseRows:
    if isinstance(features, np.ndarray):
        return torch.tensor(features, dtype=torch.float32, device=device)
    indptr, columns = (torch.from_numpy(part).int() for part in (features.indptr, features.indices))
    values = torch.from_numpy(features.data).float()
    return SparseRows(indptr.to(device), columns.to(device), values.to(device))


def _standardised(features: Features) -> Features:
    """Mean 0 and deviation 1. Centring would fill a sparse column, so its top becomes 1 instead."""
    if isinstance(features, np.ndarray):
        deviation = features.std(0, dtype=np.float64).astype(np.float32)
        centre = features.mean(0, dtype=np.float64).astype(np.float32)
        return (features - centre) / np.where(deviation > 0, deviation, 1)
    features.data /= abs(features).max(axis=0).toarray().ravel()[features.indices]
    return features

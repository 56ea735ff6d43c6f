"""The choice between the fused kernels and plain PyTorch."""

from types import ModuleType

import torch
from torch import Tensor

from hyperbranch.nn import fused, plain


def backend(x: Tensor) -> ModuleType:
    """The module whose `take`, `weighted_sum`, `softmax_sum` and `squared_gaps` suit a tensor."""
    return fused if x.is_cpu and x.dtype in (torch.float32, torch.float64) else plain

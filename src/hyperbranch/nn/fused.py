"""The functions of `plain.py` on the CPU, as kernels that hold no (entries, dim) tensor."""

from typing import Any

from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from hyperbranch.nn import kernels
from hyperbranch.nn.sparse import SparseRows


def _call(kernel: Any, *tensors: Tensor) -> None:
    kernel(*(tensor.detach().contiguous().numpy() for tensor in tensors))


class _Take(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor) -> Tensor:
        ctx.index, ctx.size = index, len(x)
        return x.index_select(0, index)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, None]:
        d_x = d_out.new_zeros(ctx.size)
        _call(kernels.add_at, ctx.index, d_out, d_x)
        return d_x, None


class _WeightedSum(Function):
    @staticmethod
    def forward(ctx: Any, pattern: SparseRows, weights: Tensor, x: Tensor) -> Tensor:
        ctx.matrix, ctx.shape = (pattern.indptr, pattern.columns, weights), x.shape
        out = x.new_zeros(len(pattern), x.shape[1])
        _call(kernels.gather_sum, *ctx.matrix, x, out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[None, None, Tensor]:
        d_x = d_out.new_zeros(ctx.shape)
        _call(kernels.scatter_sum, *ctx.matrix, d_out, d_x)
        return None, None, d_x


class _SoftmaxSum(Function):
    @staticmethod
    def forward(
        ctx: Any, pattern: SparseRows, logits: Tensor, mix: Tensor, keep: Tensor, x: Tensor
    ) -> Tensor:
        ctx.pattern = pattern.indptr, pattern.columns
        shares, weights = logits.new_empty(logits.shape), x.new_zeros(len(keep))
        out = x.new_zeros(len(pattern), x.shape[1])
        _call(kernels.softmax_sum_forward, *ctx.pattern, logits, mix, keep, x, shares, weights, out)
        ctx.save_for_backward(shares, weights, mix, keep, x)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[None, Tensor, Tensor, None, Tensor]:
        shares, _, mix, _, x = saved = ctx.saved_tensors
        d_logits, d_mix, d_x = (x.new_zeros(tensor.shape) for tensor in (shares, mix, x))
        _call(kernels.softmax_sum_backward, *ctx.pattern, *saved, d_out, d_logits, d_mix, d_x)
        return None, d_logits, d_mix, None, d_x


class _SquaredGaps(Function):
    @staticmethod
    def forward(ctx: Any, pairs: Tensor, x: Tensor) -> Tensor:
        ctx.save_for_backward(pairs, x)
        out = x.new_empty(pairs.shape[1])
        _call(kernels.gaps_forward, pairs, x, out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[None, Tensor]:
        pairs, x = ctx.saved_tensors
        d_x = x.new_zeros(x.shape)
        _call(kernels.gaps_backward, pairs, x, d_out, d_x)
        return None, d_x


take = _Take.apply
weighted_sum = _WeightedSum.apply  # the weights are constants: they get no gradient
softmax_sum = _SoftmaxSum.apply
squared_gaps = _SquaredGaps.apply

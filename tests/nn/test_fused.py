import pytest
import torch

from hyperbranch.nn import fused, plain
from hyperbranch.nn.sparse import SparseRows


def arguments(name):
    torch.manual_seed(0)
    indptr = torch.cat([torch.zeros(1), torch.randint(1, 9, (20,)).cumsum(0)]).int()
    entries = int(indptr[-1])
    pattern = SparseRows(indptr, torch.randint(30, (entries,)).int(), torch.rand(entries).double())

    def free(*shape):
        return torch.randn(shape, dtype=torch.float64, requires_grad=True)

    return {
        "take": (free(30), pattern.columns),
        "weighted_sum": (pattern, free(entries), free(30, 5)),
        "softmax_sum": (pattern, free(2, entries), free(2), pattern.values, free(30, 5)),
        "squared_distances": (torch.randint(30, (2, 50)).int(), free(30, 5)),
    }[name]


every_function = pytest.mark.parametrize(
    "name", ["take", "weighted_sum", "softmax_sum", "squared_distances"]
)


@every_function
def test_kernel_matches_plain_pytorch_forward_and_backward(name):
    given, results = arguments(name), []
    free = [each for each in given if getattr(each, "requires_grad", False)]
    for module in fused, plain:
        out = getattr(module, name)(*given)
        results.append([out, *torch.autograd.grad(out.sin().sum(), free)])
    torch.testing.assert_close(*results)


@every_function
def test_second_derivative_matches_finite_differences(name):
    assert torch.autograd.gradgradcheck(getattr(fused, name), arguments(name), fast_mode=True)

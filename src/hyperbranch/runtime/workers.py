"""Training on the several worker processes that torchrun starts.

Without torchrun there is one worker, and these functions neither import torch nor change anything.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from hyperbranch.errors import InputError, option
from hyperbranch.runtime.parallel import count_jobs, spread

if TYPE_CHECKING:
    import torch

Value = TypeVar("Value")

_rank, _count = 0, 1


def cores() -> int:
    """This worker's share of its machine's cores."""
    return max(count_jobs(None) // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)


def restarted() -> bool:
    """Whether torchrun started this worker anew, after one was lost."""
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")) > 0


def rank() -> int:
    return _rank


def count() -> int:
    """The workers that share each batch. With several, a method trains in mini-batches."""
    return _count


@contextmanager
def joined(device: str) -> Iterator[str]:
    """Join torchrun's other workers, on NCCL or Gloo, and give this worker's own device."""
    global _rank, _count
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield device
        return
    import torch
    from torch import distributed
    from torch.distributed.rendezvous import rendezvous

    if on_gpu := device.startswith("cuda"):
        local = int(os.environ["LOCAL_RANK"])
        if local >= torch.cuda.device_count():
            raise InputError(
                f"worker {local} needs a GPU of its own, and this machine has "
                f"{torch.cuda.device_count()}. Lower torchrun's --nproc-per-node, or use "
                f"{option('device', 'cpu')}"
            )
        device = f"cuda:{local}"
        torch.cuda.set_device(device)
    store, _rank, _count = next(rendezvous("env://"))
    # The store outlives a restart, and would hand out the lost workers' addresses.
    store = distributed.PrefixStore(os.environ["TORCHELASTIC_RESTART_COUNT"], store)  # type: ignore[attr-defined]
    distributed.init_process_group(
        "nccl" if on_gpu else "gloo", store=store, rank=_rank, world_size=_count
    )
    try:
        yield device
    finally:
        _rank, _count = 0, 1
        distributed.destroy_process_group()


def share_first(tensors: Iterable["torch.Tensor"]) -> None:
    """Overwrite these tensors with the first worker's."""
    if _count == 1:
        return
    from torch import distributed

    for tensor in tensors:
        distributed.broadcast(tensor.detach(), 0)


def average_gradients(module: "torch.nn.Module") -> None:
    """Over the workers, whose steps must all have used the same parameters.

    DistributedDataParallel would import PyTorch's compiler, and copy the largest gradient twice.
    """
    if _count == 1:
        return
    from torch import distributed

    sums = []
    for parameter in module.parameters():
        if (gradient := parameter.grad) is not None:
            if not gradient.is_cpu:  # NCCL cannot sum sparse gradients
                parameter.grad = gradient = gradient.to_dense()
            sums.append(distributed.all_reduce(gradient.div_(_count), async_op=True))
    for each in sums:
        each.wait()


def share(batch: Any) -> Any:
    """This worker's part of a batch. One too small to split goes to each worker whole."""
    return batch[_rank::_count] if len(batch) >= _count > 1 else batch


def share_out(
    function: Callable[[Any, Any], Value], shared: Any, items: Sequence[Any], **machine: Any
) -> Iterator[Value]:
    """`spread`, but each worker computes only its share, and gets the other results from the rest.

    So every worker must make this call, and the function must do nothing but return its result.
    """
    own = spread(function, shared, items[_rank::_count], **machine)
    if _count == 1:
        return own
    from torch import distributed

    parts: list[Any] = [None] * _count
    distributed.all_gather_object(parts, list(own))
    return (parts[at % _count][at // _count] for at in range(len(items)))


def stack_rows(own: "torch.Tensor") -> "torch.Tensor":
    """Every worker's rows, of one shape, in the order of the workers.

    From these all must compute the same loss. Each then has the gradient through its own rows,
    which is scaled so that the mean over the workers is the whole gradient.
    """
    if _count == 1:
        return own
    import torch
    from torch import distributed

    parts = [torch.empty_like(own) for _ in range(_count)]
    distributed.all_gather(parts, own.detach())
    parts[_rank] = own.view_as(own)
    parts[_rank].register_hook(lambda gradient: _count * gradient)
    return torch.cat(parts)


def agree(value: Value) -> Value:
    """The first worker's value, so that all stop in the same epoch."""
    if _count == 1:
        return value
    from torch import distributed

    box = [value]
    distributed.broadcast_object_list(box)
    return box[0]

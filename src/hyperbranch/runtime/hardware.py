"""Holding a fit to the threads and the device that the user asked for."""

import ctypes
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Literal

from threadpoolctl import ThreadpoolController

from hyperbranch.errors import InputError
from hyperbranch.runtime.quotas import usable_memory

_KEEP_SMALL = {-1: 2**28, -2: 2**26, -3: 2**25}
"""In bytes: glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD."""
_KEEP_ALL = {-1: -1, -2: 2**26, -4: 0, -8: 1}
"""M_TRIM_THRESHOLD is off, M_MMAP_MAX is 0 and M_ARENA_MAX is 1."""


def check_device(device: str) -> None:
    if device == "cpu":
        return
    if not (named := re.fullmatch(r"cuda(?::(\d+))?", device)):
        raise InputError(f"there is no device {device!r}. Use cpu, cuda or cuda:N")
    import torch

    found = torch.cuda.device_count()
    if int(named[1] or 0) >= found:
        cause = f"PyTorch finds {found or 'no'} GPU{'' if found == 1 else 's'}"
        if torch.version.cuda is None:
            cause = "this build of PyTorch has no GPU support"
        raise InputError(f"cannot use device {device}: {cause}. Use the device cpu")


def total_memory(device: str) -> int:
    """The bytes that a GPU has, or for "cpu" those that this process may use."""
    if device == "cpu":
        return usable_memory()
    import torch

    return torch.cuda.get_device_properties(device).total_memory


def is_out_of_gpu_memory(error: RuntimeError) -> bool:
    """Only PyTorch's own allocator raises `OutOfMemoryError`. The driver and cuBLAS do not."""
    return bool(re.search(r"CUDA (error: )?out of memory|_STATUS_ALLOC_FAILED", str(error)))


@contextmanager
def limited_threads(jobs: int, pools: Literal["blas", "openmp"] | None = None) -> Iterator[None]:
    """Limit the thread pools of the numerical libraries that are loaded, and restore them after."""
    torch = None if pools else sys.modules.get("torch")
    before = torch.get_num_threads() if torch else jobs
    with _libraries(len(sys.modules)).limit(limits=jobs, user_api=pools):
        try:
            if torch:
                torch.set_num_threads(jobs)
            yield
        finally:
            if torch:
                torch.set_num_threads(before)


@lru_cache(maxsize=1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


def keep_freed_memory(*, of_any_size: bool = False) -> None:
    """Let glibc reuse the memory of a freed array of up to 32 MB, and PyTorch ask for huge pages.

    By default that memory returns to the system, and up to half of a fit goes on fetching it again.
    `of_any_size` pays where large arrays come and go in every step, and it raises the peak.
    """
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "gnu_get_libc_version"):
        for parameter, size in (_KEEP_ALL if of_any_size else _KEEP_SMALL).items():
            library.mallopt(parameter, size)


def cpu_has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Emulated, it is slower than float32."""
    from llvmlite import binding

    return bool(binding.get_host_cpu_features().get("avx512bf16"))

"""The decorator for Numba kernels."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numba

Function: TypeAlias = Callable[..., Any]
"""A kernel takes integers of any width, which its annotations do not spell out."""


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile a function that releases the GIL, and cache it on disk where a folder is writable.

    The cache does not notice a change in another file, so a kernel and its callees share one.
    Kernels run on Python threads: `parallel=True` breaks forked children and resets PyTorch's
    thread count.
    """

    def compile_lazily(function: Function) -> Function:
        jit = {"nogil": True, "error_model": "numpy", **options}
        try:
            return numba.njit(cache=True, **jit)(function)
        except RuntimeError:  # a read-only install
            return numba.njit(**jit)(function)

    return compile_lazily

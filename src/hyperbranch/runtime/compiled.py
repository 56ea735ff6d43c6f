"""The decorator for Numba kernels, and a hint to the processor that several of them give."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.types.misc import unliteral
from numba.extending import intrinsic

Function: TypeAlias = Callable[..., Any]
"""A kernel takes integers of any width, which its annotations do not spell out."""

FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}
"""What lets a sum be vectorised. Infinities and NaN keep their meaning."""


class _OptionalCache(FunctionCache):
    """Numba's cache on disk, except that a full disk does not stop the kernel from running."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:
            # The index is written first, and may now point at the code of an earlier release.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile a function that releases the GIL, and cache it on disk where a folder is writable.

    The cache does not notice a change in another file, so a kernel and its callees share one.
    Kernels run on Python threads: `parallel=True` breaks forked children and resets PyTorch's
    thread count.
    """

    def compile_lazily(function: Function) -> Function:
        compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
        with suppress(RuntimeError):  # a read-only install
            compiled._cache = _OptionalCache(function)
        # Numba would compile a callee once more for each constant that a variable starts from.
        template = compiled.get_call_template
        compiled.get_call_template = lambda args, kws: template(list(map(unliteral, args)), kws)
        return compiled

    return compile_lazily


@intrinsic
def prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Start to fetch a row of an array into the cache. A row that does not exist does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        rows = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(rows.strides, 0))
        to_read, for_all_caches, as_data = word(0), word(3), word(1)
        at = cgutils.pointer_add(builder, rows.data, offset, pointer)
        builder.call(function, [at, to_read, for_all_caches, as_data])

    return types.void(array, types.intp), generate

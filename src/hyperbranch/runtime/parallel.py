"""One function over many items, on threads or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

from hyperbranch.errors import InputError

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

Cluster: TypeAlias = Any
"""A Dask scheduler's address, a `distributed.Client`, or None for this machine."""


def count_jobs(jobs: int | None) -> int:
    """The number of threads to use. None and −1 mean every core that this process may run on."""
    if jobs is None or jobs == -1:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    return jobs


def spread(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    cluster: Cluster = None,
) -> Iterator[Result]:
    """Yield `function(shared, item)` for each item, in order.

    On a cluster, `shared` goes to each worker once and `function` must be importable.
    Ctrl-C waits only for the items that are running, so keep each one short.
    """
    threads = min(count_jobs(jobs), len(items))
    if cluster is not None:
        from hyperbranch.runtime.cluster import spread_on_cluster

        yield from spread_on_cluster(function, shared, items, cluster)
    elif threads <= 1:
        yield from (function(shared, item) for item in items)
    else:
        pool = ThreadPoolExecutor(threads)
        try:
            yield from pool.map(lambda item: function(shared, item), items)
        finally:
            pool.shutdown(cancel_futures=True)

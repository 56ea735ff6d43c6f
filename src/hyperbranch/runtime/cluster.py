"""Spreading work over a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from hyperbranch.errors import InputError

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


def spread_on_cluster(
    function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any], cluster: Any
) -> Iterator[Any]:
    """Yield `function(shared, item)` in order. Dask runs a lost worker's items again."""
    with connected(cluster) as client:
        from hyperbranch.runtime.dask_plugin import SharedData, apply

        plugin = SharedData(uuid4().hex, function, shared)
        client.register_plugin(plugin)
        futures = []
        try:
            futures = [client.submit(apply, plugin.name, item, pure=False) for item in items]
            for future in futures:
                yield future.result()
                future.release()
        finally:
            client.cancel(futures)
            client.unregister_worker_plugin(plugin.name)


@contextmanager
def connected(cluster: Any) -> Iterator[Any]:
    """A client for an address, which is closed after. A user's own client stays open."""
    if not isinstance(cluster, str):
        yield cluster
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'hyperbranch[dask]'") from None
    try:
        client = Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {cluster} ({error}). Start one with `dask scheduler`"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                f"the scheduler at {cluster} has no worker. Start one with `dask worker {cluster}`"
            ) from None
        yield client

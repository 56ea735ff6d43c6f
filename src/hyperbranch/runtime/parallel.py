"""One function over many items, on threads or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from pkgutil import resolve_name
from threading import Event
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4

from hyperbranch.errors import InputError, option
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.runtime.quotas import threads_of_task, usable_cores

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

Cluster: TypeAlias = Any
"""A Dask scheduler's address, a `distributed.Client`, or None for this machine."""

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60

_team: ContextVar[ThreadPoolExecutor | None] = ContextVar("team", default=None)
"""On a thread of `spread`, its pool."""
_reasons_to_stop: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("reasons", default=())


def count_jobs(jobs: int | None) -> int:
    """The number of threads to use. None and −1 mean every core that this process may run on."""
    jobs = threads_of_task.get() or jobs
    if jobs is None or jobs == -1:
        return usable_cores()
    if jobs < 1:
        raise InputError(f"{option('jobs')} must be at least 1, not {jobs}")
    return jobs


def stop_if_abandoned() -> None:
    """A long item of `spread` calls this now and then, so that Ctrl-C need not wait for its end."""
    if any(condition() for condition in _reasons_to_stop.get()):
        raise CancelledError


@contextmanager
def given_up_when(condition: Callable[[], bool]) -> Iterator[None]:
    """The block ends quietly at the first `stop_if_abandoned` at which the condition holds."""
    token = _reasons_to_stop.set((*_reasons_to_stop.get(), condition))
    try:
        yield
    except CancelledError:
        if not condition():
            raise
    finally:
        _reasons_to_stop.reset(token)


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
    An item may call `spread` in turn. It then shares the same threads, and starts no others.
    While the threads run, BLAS starts none of its own either.
    """
    threads = count_jobs(jobs)
    if cluster is not None:
        yield from _spread_on_cluster(function, shared, items, cluster)
    elif min(threads, len(items)) <= 1:
        yield from (function(shared, item) for item in items)
    elif team := _team.get():
        yield from _spread_on_team(lambda item: function(shared, item), items, team)
    else:
        pool, abandoned = ThreadPoolExecutor(threads), Event()

        def call(item: Item) -> Result:
            _team.set(pool)
            _reasons_to_stop.set((*_reasons_to_stop.get(), abandoned.is_set))
            return function(shared, item)

        with limited_threads(1, "blas"):
            try:
                yield from _spread_on_team(call, items, pool)
            finally:
                abandoned.set()
                pool.shutdown(cancel_futures=True)


def together(own: Callable[[], Any], *others: Callable[[], Any]) -> list[Any]:
    """The results of these calls. This thread makes the first, and idle ones may take the rest."""
    if (team := _team.get()) is None:
        return [call() for call in (own, *others)]
    futures = [team.submit(copy_context().run, call) for call in others]
    try:
        return [own()] + [
            call() if future.cancel() else future.result()
            for call, future in zip(others, futures, strict=True)
        ]
    finally:
        for future in futures:
            future.cancel()


def _spread_on_team(
    call: Callable[[Any], Any], items: Sequence[Any], team: ThreadPoolExecutor
) -> Iterator[Any]:
    """A thread of the team never waits for an item that has not begun: it runs that item itself."""

    def run(item: Any) -> Any:
        stop_if_abandoned()
        return call(item)

    futures = {at: team.submit(copy_context().run, run, item) for at, item in enumerate(items)}
    places = range(len(items) if _team.get() else 0)
    taken_back, own = (at for at in places if at in futures and futures[at].cancel()), {}
    try:
        for at in range(len(items)):
            while not futures[at].done() and (other := next(taken_back, None)) is not None:
                own[other] = run(items[other])
            future = futures.pop(at)
            yield own.pop(at) if at in own else future.result()
    finally:
        for future in futures.values():
            future.cancel()


def _spread_on_cluster(
    function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any], cluster: Cluster
) -> Iterator[Any]:
    """Yield `function(shared, item)` in order. Dask runs a lost worker's items again."""
    with _connected(cluster) as client:
        from hyperbranch.runtime.dask_plugin import SharedData, apply

        _check_releases(client)
        plugin = SharedData(uuid4().hex, function, shared, len(items))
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


def _check_releases(client: Any) -> None:
    """Ask through the standard library, which a machine without hyperbranch can run too."""
    name = "hyperbranch:__version__"
    own, found = resolve_name(name), client.run(resolve_name, name, on_error="return")
    found = {f"worker at {address}": release for address, release in found.items()}
    try:
        found["scheduler"] = client.run_on_scheduler(resolve_name, name)
    except (ImportError, AttributeError) as error:
        found["scheduler"] = error
    for machine, release in found.items():
        if release != own:
            fault = f"has release {release} of" if isinstance(release, str) else "cannot import"
            if isinstance(release, AttributeError):
                fault = "has an earlier release of"
            raise InputError(
                f"the Dask {machine} {fault} hyperbranch. Run pip install hyperbranch=={own} "
                "there, and start it again"
            )


@contextmanager
def _connected(cluster: Cluster) -> Iterator[Any]:
    """The user's own client, which stays open, or a new one for an address, which is closed."""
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

"""One function over many items, on threads or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from functools import partial
from pkgutil import resolve_name
from threading import Event, Lock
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

_Job: TypeAlias = list[tuple[Callable[[], Any], Context, Future[Any]]]
"""A list of one call. The thread that pops it makes the call, and leaves nothing in any queue."""

_LOOK_SECONDS = 0.01
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60

_team: ContextVar[ThreadPoolExecutor | None] = ContextVar("team", default=None)
"""On a thread of `spread`, its pool."""
_boards: ContextVar[tuple[deque[_Job], ...]] = ContextVar("boards", default=())
"""Where those that wait for this thread's `HelpedLock`s look for work."""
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
    with _offered(others, team) as results:
        return [own(), *results]


class HelpedLock:
    """A lock whose waiters do not idle: they take on the items that its holder spreads."""

    def __init__(self) -> None:
        self._lock, self._offers = Lock(), deque[_Job]()

    @contextmanager
    def held(self) -> Iterator[None]:
        while not self._lock.acquire(timeout=_LOOK_SECONDS):
            with suppress(IndexError):
                while _team.get():  # any other thread might take a Ctrl-C for the item's error
                    _attempt(self._offers.popleft())
        token = _boards.set((*_boards.get(), self._offers))
        try:
            yield
        finally:
            _boards.reset(token)
            self._offers.clear()
            self._lock.release()


@contextmanager
def _offered(
    calls: Sequence[Callable[[], Any]], team: ThreadPoolExecutor
) -> Iterator[Iterator[Any]]:
    """The results of calls, in order. Each is made by the first thread that comes to it.

    A thread of the team never waits for a call that has not begun: it makes that call itself.
    """
    futures = deque(Future[Any]() for _ in calls)
    jobs = [[(call, copy_context(), future)] for call, future in zip(calls, futures, strict=True)]
    for job in jobs:
        team.submit(_attempt, job)
    for board in _boards.get():
        board.extend(jobs)

    def results() -> Iterator[Any]:
        own = iter(jobs if _team.get() else ())
        while futures:
            while not futures[0].done() and (job := next(own, None)) is not None:
                if error := _attempt(job):
                    raise error
            yield futures.popleft().result()

    try:
        yield results()
    finally:
        for job in jobs:
            job.clear()


def _attempt(job: _Job) -> BaseException | None:
    """Make the call unless another thread has. Its error is returned, and is in its future too."""
    try:
        call, context, future = job.pop()
    except IndexError:
        return None
    try:
        future.set_result(context.run(call))
    except BaseException as error:
        future.set_exception(error)
    return future.exception()


def _spread_on_team(
    call: Callable[[Any], Any], items: Sequence[Any], team: ThreadPoolExecutor
) -> Iterator[Any]:
    def run(item: Any) -> Any:
        stop_if_abandoned()
        return call(item)

    with _offered([partial(run, item) for item in items], team) as results:
        yield from results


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

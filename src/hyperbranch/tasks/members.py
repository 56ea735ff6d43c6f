"""Fitting one method by name, if it can take the problem on this machine."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from hyperbranch.data.problems import BaseProblem
from hyperbranch.errors import InputError, option
from hyperbranch.models.base import Model
from hyperbranch.models.registry import find_method, parse_settings
from hyperbranch.runtime.hardware import is_out_of_gpu_memory, limited_threads, total_memory
from hyperbranch.runtime.parallel import count_jobs, spread
from hyperbranch.tasks.fitted import Member
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

log = logging.getLogger(__name__)

_SIZE_SETTINGS = ("dim", "branches", "layers")


def fit_member(
    task: str,
    method: str,
    problem: BaseProblem,
    settings: Settings,
    run: Run,
    *,
    start: Model[Any] | None = None,
) -> Member[Any]:
    """Fit a method, or take it from a checkpoint. Two fits of one method need two `run.part`s.

    `start` is the method's model for the same problem less its held-out rows, if there is one.
    """
    if reason := obstacle(task, method, problem, settings, run.device):
        raise InputError(f"{method} {reason}")
    run = replace(run, problem=problem)
    finished = run.part(f"{method}-fitted")
    kind = find_method(task, method).model
    load_libraries(task, [method], run)
    with limited_threads(1 if run.is_shared else run.jobs):
        settings = kind.resolve(problem, settings)
        wanted = settings.as_dict().items()
        # An old member lacks the settings that were added since.
        if member := finished.restore(lambda saved: saved.settings.items() <= wanted):
            return member
        try:
            model = (start.refit if start else kind.fit)(problem, settings, run.part(method))
        except RuntimeError as error:
            if not is_out_of_gpu_memory(error):
                raise
            advice = _advice(settings, run.device)
            raise InputError(f"{method} ran out of memory on {run.device}. {advice}") from error
    member = Member(method, settings.as_dict(), model)
    finished.checkpoint(lambda: member)
    return member


def load_libraries(task: str, methods: Iterable[str], run: Run) -> None:
    """Import what the methods import only when they train.

    A library must be loaded to be held to a limit. And two threads that enter one package by
    different modules can each find the other's half imported.
    """
    if run.is_shared:
        import_module("sklearn.ensemble")  # which imports every other part that is used
    if any(find_method(task, name).model.uses_torch for name in methods):
        import_module("hyperbranch.training.loop")


def side_by_side(fits: Sequence[Callable[[Run], Any]], run: Run, needed: int) -> list[Any]:
    """The results of independent fits, on this machine's threads or on the run's cluster.

    They take turns on a GPU, and where the bytes `needed` by all are over half of the memory.
    """
    if run.cluster is not None and fits:
        return list(spread(_fit_one, (fits, run), range(len(fits)), cluster=run.cluster))
    if run.is_shared and run.device == "cpu" and 2 * needed <= total_memory("cpu"):
        return list(spread(_fit_one, (fits, run), range(len(fits)), jobs=run.jobs))
    return [fit(run) for fit in fits]


def _fit_one(shared: tuple[Sequence[Callable[[Run], Any]], Run], number: int) -> Any:
    fits, run = shared
    with limited_threads(1):  # a Dask worker has neither this limit nor the client's jobs
        return fits[number](replace(run, jobs=count_jobs(run.jobs)))


def fit_quickly(
    task: str, methods: Mapping[str, Mapping[str, Any]], problem: BaseProblem, run: Run
) -> dict[str, Any]:
    """The models of these methods, each with the given settings."""
    return {
        name: fit_member(task, name, problem, parse_settings(task, name, given), run).model
        for name, given in methods.items()
    }


def obstacle(
    task: str, method: str, problem: BaseProblem, settings: Settings, device: str = "cpu"
) -> str | None:
    """Why a method cannot take a problem on this machine, as the end of a sentence, or None."""
    model = find_method(task, method).model
    if reason := model.obstacle(problem, settings):
        return reason
    device = device if model.uses_torch else "cpu"
    needed, total = model.memory(problem, settings), total_memory(device)
    if needed <= total:
        return None
    owner = "there are" if device == "cpu" else f"{device} has"
    return (
        f"needs about {needed / 1e9:,.1f} GB of memory, and {owner} {total / 1e9:.1f}. "
        f"{_advice(settings, device)}"
    )


def feasible(
    task: str, candidates: Mapping[str, Settings], problem: BaseProblem, device: str = "cpu"
) -> dict[str, Settings]:
    """The candidates that can take a problem. The others are passed over, with a notice."""
    reasons = {name: obstacle(task, name, problem, candidates[name], device) for name in candidates}
    if all(reasons.values()):
        raise InputError("; ".join(f"{name} {reason}" for name, reason in reasons.items()))
    for name, reason in reasons.items():
        if reason:
            log.info("Passing over %s, which %s.", name, reason)
    return {name: settings for name, settings in candidates.items() if not reasons[name]}


def memory_of(task: str, methods: Mapping[str, Settings], problem: BaseProblem) -> int:
    """Roughly the bytes that all these methods need if they train at once."""
    return sum(find_method(task, name).model.memory(problem, methods[name]) for name in methods)


def suited(task: str, methods: Sequence[str], problem: BaseProblem) -> list[str]:
    """Those of the methods that have anything to go by in this problem."""
    return [name for name in methods if find_method(task, name).model.suits(problem)]


def _advice(settings: Settings, device: str) -> str:
    """What the user can do about too little memory."""
    sizes = [key for key in _SIZE_SETTINGS if key in type(settings).model_fields]
    advice = f"Set a smaller {' or '.join(sizes)}" if sizes else "Choose another method"
    if "batch_size" in type(settings).model_fields:
        advice += ", or a small batch_size"
    return advice if device == "cpu" else f"{advice}, or use {option('device', 'cpu')}"

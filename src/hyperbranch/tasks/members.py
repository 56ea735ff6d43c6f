"""Fitting one method by name, if it can take the problem on this machine."""

import logging
from collections.abc import Mapping
from typing import Any

import psutil

from hyperbranch.data.problems import Problem
from hyperbranch.errors import InputError
from hyperbranch.models.registry import find_method
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.tasks.fitted import Member
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

log = logging.getLogger(__name__)

_SIZE_SETTINGS = ("batch_size", "dim", "branches", "layers")


def fit_member(
    task: str, method: str, problem: Problem, settings: Settings, run: Run
) -> Member[Any]:
    """Fit a method, or take it from a checkpoint. Two fits of one method need two `run.part`s."""
    if reason := obstacle(task, method, problem, settings):
        raise InputError(f"{method} {reason}")
    finished = run.part(f"{method}-fitted")
    if (member := finished.restore()) is not None:
        return member
    kind = find_method(task, method).model
    if run.resumes_version_1:
        settings = settings.model_copy(update=kind.version_1_settings)
    with limited_threads(run.jobs):  # importing the method may have loaded more thread pools
        settings = kind.resolve(problem, settings)
        model = kind.fit(problem, settings, run.part(method))
    member = Member(method, settings.as_dict(), model)
    finished.checkpoint(lambda: member)
    return member


def obstacle(task: str, method: str, problem: Problem, settings: Settings) -> str | None:
    """Why a method cannot take a problem on this machine, as the end of a sentence, or None."""
    model = find_method(task, method).model
    if reason := model.obstacle(problem, settings):
        return reason
    needed, total = model.memory(problem, settings), psutil.virtual_memory().total
    if needed <= total:
        return None
    lighter = [key for key in _SIZE_SETTINGS if key in type(settings).model_fields]
    mend = f"Set a smaller {' or '.join(lighter)}" if lighter else "Choose another method"
    return f"needs about {needed / 1e9:,.1f} GB of memory, and there are {total / 1e9:.1f}. {mend}"


def feasible(
    task: str, candidates: Mapping[str, Settings], problem: Problem
) -> dict[str, Settings]:
    """The candidates that can take a problem. The others are passed over, with a notice."""
    reasons = {name: obstacle(task, name, problem, candidates[name]) for name in candidates}
    if all(reasons.values()):
        raise InputError("; ".join(f"{name} {reason}" for name, reason in reasons.items()))
    for name, reason in reasons.items():
        if reason:
            log.info("Passing over %s, which %s.", name, reason)
    return {name: settings for name, settings in candidates.items() if not reasons[name]}

"""Fitting one method by name. A named method is one member, and `auto` blends several."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import psutil

from hyperbranch.data.problems import Problem
from hyperbranch.data.stored import Stored
from hyperbranch.errors import InputError
from hyperbranch.models.registry import METHODS, find_method, parse_settings
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings, refuse_unknown

log = logging.getLogger(__name__)

_LIGHTER = ("batch_size", "dim", "branches", "layers")


@dataclass(frozen=True, eq=False)
class Member(Stored, stored_as="Member"):
    method: str
    settings: dict[str, Any]
    model: Any


def fit_member(task: str, method: str, problem: Problem, settings: Settings, run: Run) -> Member:
    """Fit a method, or take it from a checkpoint. Two fits of one method need two `run.part`s."""
    if reason := obstacle(task, method, problem, settings):
        raise InputError(f"{method} {reason}")
    finished = run.part(f"{method}-fitted")
    if (member := finished.restore()) is not None:
        return member
    kind = find_method(task, method).model
    with limited_threads(run.jobs):  # importing the method may have loaded more thread pools
        model = kind.fit(problem, settings, run.part(method))
    member = Member(method, settings.as_dict(), model)
    finished.checkpoint(lambda: member)
    return member


def fit_members(
    task: str, methods: Mapping[str, Settings], problem: Problem, run: Run
) -> dict[str, Member]:
    return {name: fit_member(task, name, problem, methods[name], run) for name in methods}


def obstacle(task: str, method: str, problem: Problem, settings: Settings) -> str | None:
    """Why a method cannot take a problem on this machine, as the end of a sentence, or None."""
    model = find_method(task, method).model
    if reason := model.obstacle(problem, settings):
        return reason
    needed, total = model.memory(problem, settings), psutil.virtual_memory().total
    if needed <= total:
        return None
    lighter = [key for key in _LIGHTER if key in type(settings).model_fields]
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


def share_settings(
    task: str, methods: Sequence[str], given: Mapping[str, Any], *, besides: Sequence[str] = ()
) -> dict[str, Settings]:
    """Each method's settings, from one set that a user gave for several.

    A plain key goes to every method that has it, and a table named after a method goes to that
    method alone. `besides` are the caller's own keys.
    """
    fields = {name: find_method(task, name).model.settings_class.model_fields for name in methods}
    tables = {key: value for key, value in given.items() if isinstance(value, Mapping)}
    plain = {key: given[key] for key in given if not (key in tables and key in METHODS[task])}
    known = {key for keys in fields.values() for key in keys} | set(besides)
    refuse_unknown(plain, list(known), "auto" if besides else " or ".join(methods))
    shared = {key: value for key, value in plain.items() if key not in besides}
    return {
        name: parse_settings(
            task,
            name,
            {key: shared[key] for key in shared if key in fields[name]}
            | dict(tables.get(name, {})),
        )
        for name in methods
    }

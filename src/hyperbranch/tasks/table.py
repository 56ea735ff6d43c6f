"""The table of tasks. Each loads on first use."""

from importlib import import_module
from typing import Any

from hyperbranch.errors import InputError
from hyperbranch.models.registry import METHODS


def find_protocol(task: str) -> Any:
    """The task's evaluation protocol, which also names its estimator."""
    if task not in METHODS:
        raise InputError(f"there is no task {task!r}. The tasks are {', '.join(METHODS)}")
    return import_module(f"hyperbranch.tasks.{task}.evaluation").Protocol

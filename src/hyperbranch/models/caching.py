"""Keeping what a model derives from the problem that it is asked about."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

Built = TypeVar("Built")

_lock = threading.RLock()
_kept: WeakKeyDictionary[object, tuple[object, dict[int, Any]]] = WeakKeyDictionary()


def built_for(model: object, problem: object, build: Callable[[], Built], part: int = 0) -> Built:
    """The result of `build`, which is kept until the model is asked about another problem or graph.

    It is kept outside the model, which thus stays small to pickle. Threads may share a model.
    """
    with _lock:
        if model not in _kept or _kept[model][0] is not problem:
            _kept[model] = problem, {}
        parts = _kept[model][1]
        if part not in parts:
            parts[part] = build()
        return parts[part]

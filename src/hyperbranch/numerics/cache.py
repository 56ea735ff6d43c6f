"""The one cache for what is costly to derive from a graph, a source or a fitted model."""

from collections.abc import Callable, Hashable
from typing import Any, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

from hyperbranch.runtime.parallel import HelpedLock

Value = TypeVar("Value")

_Slot: TypeAlias = "tuple[HelpedLock, WeakKeyDictionary[object, Any]]"
"""At most one value, under what it is about. Each has its own lock, so that threads build different
values at the same time, and one value only once."""

_slots: WeakKeyDictionary[object, dict[Hashable, _Slot]] = WeakKeyDictionary()


def cached(
    owner: object, key: Hashable, build: Callable[[], Value], *, about: object = None
) -> Value:
    """The result of `build()`, computed once and then kept for as long as `owner` lives.

    The result is kept outside its owner, so a model stays small and can be pickled. Callers share
    the result, and must not change it.

    Args:
        owner: what the result is derived from, such as a graph or a model. The result must not
            refer to its owner, or neither would ever be freed.
        key: tells the owner's results apart. Give a name, and any arguments that `build` uses.
        build: computes the result.
        about: a second object that the result is derived from, such as the problem that a model is
            asked about. Only the result for the latest such object is kept.
    """
    subject = owner if about is None else about
    slots = _slots.setdefault(owner, {})
    lock, kept = slots.get(key) or slots.setdefault(key, (HelpedLock(), WeakKeyDictionary()))
    with lock.held():
        if subject not in kept:
            kept.clear()
            kept[subject] = build()
        return kept[subject]

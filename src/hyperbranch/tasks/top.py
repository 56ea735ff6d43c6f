"""How many rows `predict` gives for each node or label."""

from numbers import Integral
from typing import Literal, TypeAlias

from hyperbranch.errors import InputError

Top: TypeAlias = int | Literal["all"]


def count_top(top: Top, available: int) -> int:
    if isinstance(top, str) and top == "all":
        return available
    if not isinstance(top, Integral) or int(top) < 1:
        raise InputError(f"top takes a number from 1, or 'all', and not {top!r}")
    return min(int(top), available)

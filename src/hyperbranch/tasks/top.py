"""How many rows `predict` gives for each node or label."""

from numbers import Integral
from typing import Literal, TypeAlias

import psutil

from hyperbranch.errors import InputError

Top: TypeAlias = int | Literal["all"]

_ROW_BYTES = 200


def count_top(top: Top, available: int) -> int:
    if isinstance(top, str) and top == "all":
        return available
    if not isinstance(top, Integral) or int(top) < 1:
        raise InputError(f"top takes a number from 1, or 'all', and not {top!r}")
    return min(int(top), available)


def check_room(rows: int) -> None:
    if rows * _ROW_BYTES > psutil.virtual_memory().total:
        raise InputError(
            f"that is a table of about {rows:,} rows, which does not fit in memory. "
            "Ask for fewer with --top or --nodes"
        )

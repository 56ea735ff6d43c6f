"""What became of each row of an input."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np

from hyperbranch.data.stored import Array, Stored

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Account(Stored, stored_as="Account"):
    """The rows read are those kept and those dropped, each for one reason."""

    role: str
    """What the input holds, such as "edges"."""
    source: str
    """The file's name, without its folder."""
    layout: str
    read: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.source = PurePath(self.source).name

    @property
    def kept(self) -> int:
        return self.read - sum(self.dropped.values())

    def drop(self, reason: str, example: str, count: int = 1) -> None:
        self.dropped[reason] = self.dropped.get(reason, 0) + count
        self.examples.setdefault(reason, shorten(example))

    def sift(self, kept: Array, failing: Array, reason: str, show: Callable[[int], str]) -> Array:
        """The mask of rows that are still kept, once the failing ones are dropped."""
        if len(rows := np.flatnonzero(kept & failing)):
            self.drop(reason, show(int(rows[0])), len(rows))
        return kept & ~failing

    def remarks(self) -> list[str]:
        drops = [
            f"dropped {counted(count, 'row')}: {reason}. For example, {self.examples[reason]}"
            for reason, count in self.dropped.items()
        ]
        return drops + self.notes

    def announce(self) -> None:
        extra = {"role": self.role}
        log.info("%s: read as %s.", self.source, self.layout, extra=extra)
        for remark in self.remarks():
            log.warning("%s: %s", self.source, remark, extra=extra)

    def as_dict(self) -> dict[str, Any]:
        dropped = [
            {"reason": reason, "rows": count, "example": self.examples[reason]}
            for reason, count in self.dropped.items()
        ]
        head = {"role": self.role, "source": self.source, "layout": self.layout}
        return head | {
            "read": self.read,
            "kept": self.kept,
            "dropped": dropped,
            "notes": self.notes,
        }


def counted(count: int | np.integer[Any], noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shorten(text: str) -> str:
    text = " ".join(text[:200].split())
    return text if len(text) <= 100 else f"{text[:99]}…"

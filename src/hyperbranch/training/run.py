"""The circumstances of one fit: its seed, its hardware and its checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hyperbranch.io.checkpoints import Checkpoints


@dataclass(frozen=True)
class Run:
    seed: int = 0
    jobs: int = 1
    device: str = "cpu"
    checkpoints: Checkpoints | None = None
    stage: str = "fit"

    @property
    def resumes_version_1(self) -> bool:
        """Whether this run carries on one that format version 1 began, and so must keep that
        release's splits and defaults."""
        return self.checkpoints is not None and self.checkpoints.first_version == 1

    def rng(self, *stream: int) -> np.random.Generator:
        """A fresh generator. With the epoch in `stream`, a resumed run draws the same numbers."""
        return np.random.default_rng([self.seed, *stream])

    def part(self, name: str) -> "Run":
        """The same run for one of its parts, which gets a checkpoint of its own."""
        return replace(self, stage=f"{self.stage}.{name}")

    def restore(self) -> Any:
        """What this stage last gave to `checkpoint` before it was interrupted, or None."""
        return self.checkpoints.load(self.stage) if self.checkpoints else None

    def checkpoint(self, state: Callable[[], Any]) -> None:
        """Save `state()`, which is anything that a `Stored` field may hold, if a save is due."""
        if self.checkpoints and self.checkpoints.due():
            self.checkpoints.save(self.stage, state())

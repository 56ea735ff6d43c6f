"""The circumstances of one fit: its seed, its hardware and its checkpoints."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hyperbranch.data.problems import BaseProblem
from hyperbranch.io.checkpoints import Checkpoints
from hyperbranch.io.records import fingerprint
from hyperbranch.numerics.cache import cached
from hyperbranch.runtime.parallel import Cluster, stop_if_abandoned


@dataclass(frozen=True)
class Run:
    seed: int = 0
    jobs: int = 1
    device: str = "cpu"
    checkpoints: Checkpoints | None = None
    cluster: Cluster = None
    """Where the members of `auto` train, if not on this machine."""
    is_shared: bool = False
    """Whether several members share the `jobs`. The numerical libraries then get one thread for
    each, so that no sum depends on the number of cores."""
    stage: str = "fit"
    problem: BaseProblem | None = None
    """Identifies the rows that this stage learns from. A checkpoint must match it to be resumed."""

    def __getstate__(self) -> dict[str, Any]:
        """A run reaches a Dask worker without this machine's connection and checkpoints."""
        return vars(self) | {"cluster": None, "checkpoints": None}

    def rng(self, *stream: int) -> np.random.Generator:
        """A fresh generator. With the epoch in `stream`, a resumed run draws the same numbers."""
        return np.random.default_rng([self.seed, *stream])

    def part(self, name: str) -> "Run":
        """The same run for one of its parts, which gets a checkpoint of its own."""
        return replace(self, stage=f"{self.stage}.{name}")

    def restore(self, fits: Callable[[Any], bool] = lambda state: True) -> Any:
        """What this stage last gave to `checkpoint` before it was interrupted, or None.

        A state that `fits` refuses, such as the weights of another network, is passed over.
        """
        return self.checkpoints.load(self.stage, self._digest, fits) if self.checkpoints else None

    def checkpoint(self, state: Callable[[], Any]) -> None:
        """Save `state()`, which is anything that a `Stored` field may hold, if a save is due."""
        stop_if_abandoned()
        if self.checkpoints and self.checkpoints.due():
            self.checkpoints.save(self.stage, state(), self._digest())

    def _digest(self) -> str:
        if self.problem is None:
            return ""
        return cached(self.problem, "fingerprint", lambda: fingerprint(self.problem))


def same_shapes(saved: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Whether two sets of named arrays could stand in for each other."""
    return saved.keys() == wanted.keys() and all(saved[k].shape == wanted[k].shape for k in saved)

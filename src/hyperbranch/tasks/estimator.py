"""What the three estimators share: their options, the course of a fit, and their outputs."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self

import pandas as pd
import tomli_w

from hyperbranch import __version__
from hyperbranch.errors import InputError
from hyperbranch.io.archive import write_archive
from hyperbranch.io.checkpoints import Checkpoints
from hyperbranch.io.records import fingerprint
from hyperbranch.models.base import P
from hyperbranch.models.run import Run
from hyperbranch.models.table import parse_settings
from hyperbranch.runtime.parallel import Cluster, count_jobs
from hyperbranch.tasks.fitted import Fitted

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

log = logging.getLogger(__name__)


class Estimator(ABC, Generic[P]):
    task: ClassVar[str]

    def __init__(
        self,
        method: str = "auto",
        *,
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        jobs: int | None = None,
        device: str = "cpu",
        tune: int = 0,
        cluster: Cluster = None,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: float = 30.0,
        resume: bool = False,
    ) -> None:
        self.method = method
        self.settings = dict(settings or {})
        self.seed = seed
        self.jobs = count_jobs(jobs)
        self.device = device
        self._result: Fitted | None = None
        if method != "auto":
            parse_settings(self.task, method, self.settings)

    @abstractmethod
    def _learn(self, problem: P, settings: Mapping[str, Any], run: Run) -> Fitted:
        """Fit `self.method`: hold out, train, choose and calibrate."""

    @abstractmethod
    def _hold_out(self, problem: P, run: Run) -> tuple[P, Any]:
        """The problem to train on and the validation data, as `_learn` splits them."""

    @classmethod
    @abstractmethod
    def _validate(cls, model: Any, training: P, validation: Any) -> float:
        """The figure that tuning maximises, for a model that was fitted to `training`."""

    def _fit(self, problem: P) -> Self:
        self._result = self._learn(problem, self.settings, Run(self.seed, self.jobs, self.device))
        return self

    @property
    def _fitted(self) -> Fitted:
        if self._result is None:
            raise InputError(f"this {type(self).__name__} is not fitted yet. Call fit first")
        return self._result

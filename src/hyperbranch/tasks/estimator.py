"""What the three estimators share: their options, the course of a fit, and their outputs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self

import pandas as pd

from hyperbranch import __version__
from hyperbranch.data.embedding import Embedding
from hyperbranch.errors import InputError
from hyperbranch.io.archive import write_archive
from hyperbranch.io.checkpoints import Checkpoints
from hyperbranch.io.records import fingerprint
from hyperbranch.models.base import P
from hyperbranch.models.registry import METHODS, find_method, parse_settings
from hyperbranch.runtime import workers
from hyperbranch.runtime.hardware import check_device, limited_threads
from hyperbranch.runtime.parallel import Cluster, count_jobs
from hyperbranch.tasks import narration, tuning
from hyperbranch.tasks.fitted import Fitted
from hyperbranch.tasks.members import Member
from hyperbranch.tasks.plan import plan_auto
from hyperbranch.training.run import Run

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Estimator(ABC, Generic[P]):
    task: ClassVar[str]
    _candidates: ClassVar[tuple[str, ...]]
    """What `auto` compares."""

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
        """Choose a method and its settings. Nothing is learned until `fit`.

        `jobs` is the number of threads, by default all cores. `tune` is a number of trials that
        search the settings not given, on `cluster` if there is one. `checkpoint` is a folder that
        `fit` saves to every `checkpoint_every` seconds, and carries on from if `resume` is set.
        """
        self.method = method
        self.settings = dict(settings or {})
        self.seed = _natural("seed", seed)
        self.jobs = count_jobs(jobs)
        self.device = str(device)
        self._trials = _natural("tune", tune)
        self._cluster = cluster
        self._checkpoint = None if checkpoint is None else Path(checkpoint)
        self._checkpoint_every = checkpoint_every
        self._resume = resume
        self._result: Fitted | None = None
        self._check_options()

    @abstractmethod
    def _learn(self, problem: P, settings: Mapping[str, Any], run: Run) -> Fitted:
        """Fit `self.method`: hold out, train, choose and calibrate."""

    @abstractmethod
    def _hold_out(self, problem: P, run: Run) -> tuple[P, Any]:
        """The problem to train on and any validation data, as `_learn` splits them."""

    @classmethod
    @abstractmethod
    def _validate(cls, model: Any, training: P, validation: Any) -> float:
        """The figure that tuning maximises, for a model that was fitted to `training`."""

    @property
    def config(self) -> dict[str, Any]:
        """The settings that reproduce this fit, with the same method and seed."""
        return dict(self._fitted.config)

    @property
    def scores(self) -> pd.DataFrame:
        """Held-out metrics, one row a method: the one that predicts, then its rivals."""
        return narration.score_table(self._fitted)

    def embeddings(self, coordinates: str = "ball") -> pd.DataFrame:
        """The points in "ball", "hyperboloid" or "tangent" coordinates, as `export` writes them."""
        from hyperbranch.tasks.exports import embedding_table

        return embedding_table(self, coordinates)

    def export(self, path: str | os.PathLike[str], coordinates: str = "ball") -> None:
        """Write the points as a table, `.npz`, word2vec text or GraphML, by the name's suffix."""
        from hyperbranch.tasks.exports import export

        export(self, path, coordinates)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one interactive HTML page that opens offline."""
        from hyperbranch.tasks.reporting import write_report

        write_report(self, path)

    def figures(self) -> "dict[str, Figure]":
        """The report's plots by name, as Plotly figures."""
        from hyperbranch.tasks.reporting import figures

        return figures(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `load` opens, and then remove the fit's checkpoints."""
        fitted = self._fitted
        manifest = {
            "version": __version__,
            "task": self.task,
            "method": self.method,
            "settings": fitted.config,
            "seed": self.seed,
            "members": [member.method for member in fitted.members],
            "validation": fitted.scores,
        }
        write_archive(path, "model", manifest, fitted)
        if self._checkpoint is not None:
            Checkpoints.clear(self._checkpoint)

    def __repr__(self) -> str:
        state = "not fitted" if self._result is None else self._result.choice
        return f"{type(self).__name__}({self.method!r}: {state})"

    def _check_options(self) -> None:
        check_device(self.device)
        if self.method == "auto":
            plan_auto(self.task, self._candidates, self.settings)
        else:
            parse_settings(self.task, self.method, self.settings)
        if self._trials:
            tuning.search_space(self.task, self.method, self.settings)
        elif self._cluster is not None:
            raise InputError("a cluster spreads tuning trials, and this fit has none. Add --tune N")
        if self._resume and self._checkpoint is None:
            raise InputError("resume needs the checkpoint folder of the fit to carry on")
        if workers.count() > 1:
            self._check_spreadable()

    def _check_spreadable(self) -> None:
        if self._trials:
            raise InputError("tuning cannot be spread by torchrun. Use --cluster for its trials")
        if self.method == "auto" or not find_method(self.task, self.method).model.uses_torch:
            able = [name for name, found in METHODS[self.task].items() if found.model.uses_torch]
            raise InputError(
                f"{self.method} cannot be spread over torchrun's workers. "
                f"Run it without torchrun, or choose one of {', '.join(able)}"
            )

    def _fit(self, problem: P) -> Self:
        narration.describe_input(problem)
        run = Run(self.seed, self.jobs, self.device, self._checkpoints(problem))
        with limited_threads(self.jobs):
            settings = self._tuned(problem, run) if self._trials else self.settings
            self._result = self._learn(problem, settings, run)
        narration.describe_fit(self._result, self.method, self.seed)
        return self

    def _tuned(self, problem: P, run: Run) -> dict[str, Any]:
        training, validation = self._hold_out(problem, run)
        if validation is None:
            raise InputError("tuning needs validation data, and this fit can hold none out")
        study = tuning.Study(self.task, self.method, training, validation, self._validate)
        return tuning.tune(study, self.settings, self._trials, run.part("tune"), self._cluster)

    def _checkpoints(self, problem: P) -> Checkpoints | None:
        if self._checkpoint is None:
            return None
        choices = [self.task, self.method, self.settings, self.seed, self._trials]
        return Checkpoints(
            self._checkpoint,
            lambda: {"data": fingerprint(problem), "settings": fingerprint(choices)},
            every=self._checkpoint_every,
            resume=self._resume,
            writes=workers.rank() == 0,
        )

    @property
    def _fitted(self) -> Fitted:
        if self._result is None:
            raise InputError(f"this {type(self).__name__} is not fitted yet. Call fit first")
        return self._result

    def _embedded(self) -> tuple[Member, Embedding] | None:
        """The first member that has an embedding, and that embedding."""
        for member in self._fitted.members:
            if (embedding := member.model.embedding(self._fitted.problem)) is not None:
                return member, embedding
        return None


def _natural(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} must be a whole number, 0 or more, not {value!r}")
    return int(value)

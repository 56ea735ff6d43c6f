"""What the estimators share: their options, their checkpoints and their outputs."""

import logging
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import wraps
from inspect import Parameter, signature
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import pandas as pd

from hyperbranch import __version__
from hyperbranch.data.description import describe_input
from hyperbranch.data.problems import Problem
from hyperbranch.errors import InputError, option
from hyperbranch.io.archive import write_archive
from hyperbranch.io.atomic import check_writable, format_suffix
from hyperbranch.io.checkpoints import Checkpoints, locked
from hyperbranch.io.outputs import MODELS, PAGES, check_output_path
from hyperbranch.io.read import read_inputs
from hyperbranch.io.records import fingerprint
from hyperbranch.io.write import open_text
from hyperbranch.models.base import M, P
from hyperbranch.models.registry import METHODS, find_method
from hyperbranch.runtime import workers
from hyperbranch.runtime.hardware import check_device, limited_threads
from hyperbranch.runtime.parallel import Cluster, count_jobs
from hyperbranch.runtime.quotas import keeping_to, visible_cores
from hyperbranch.tasks import fitting, tuning
from hyperbranch.tasks.fitted import Fitted, Origin
from hyperbranch.tasks.plan import Plan
from hyperbranch.tasks.summary import ModelSummary
from hyperbranch.tasks.task import Task
from hyperbranch.tasks.top import Top
from hyperbranch.tasks.verdict import config_text, describe_fit, score_table, source_table
from hyperbranch.training.run import Run

if TYPE_CHECKING:
    import matplotlib.figure
    from plotly.graph_objects import Figure
    from sklearn.utils import Tags

log = logging.getLogger(__name__)

Predict = TypeVar("Predict", bound=Callable[..., Any])

_FILTERS = ("min_probability", "max_size", "unrecorded")
_LONGEST_RECORDED = 30
"""A longer list among the options of a fit is data, such as all the nodes."""


def within_jobs(predict: Predict) -> Predict:
    """Decorate `predict`: it keeps to the estimator's `jobs`, and says why it finds nothing."""

    @wraps(predict)
    def limited(self: "Estimator[Any, Any]", *arguments: Any, **options: Any) -> Any:
        limit = limited_threads(self.jobs) if self.jobs < visible_cores() else nullcontext()
        # BLAS rounds differently on more threads, so the jobs go to blocks of nodes instead.
        with keeping_to(self.jobs), limit, limited_threads(1, "blas"):
            table = predict(self, *arguments, **options)
        if isinstance(table, pd.DataFrame) and table.empty:
            log.warning("The result is empty: %s.", _why_empty(options))
        return table

    return cast(Predict, limited)


def _why_empty(options: Mapping[str, Any]) -> str:
    filters = [option(name) for name in _FILTERS if options.get(name)]
    if options.get("among") is not None:
        filters.append(option("among"))
    if filters:
        return f"no candidate passes {' and '.join(filters)}. Loosen that, or leave it out"
    return "all that could be suggested for what you asked about is in the input already"


def _not_fitted(message: str) -> InputError:
    """An `InputError` that is scikit-learn's `NotFittedError` too. That library loads slowly."""
    from sklearn.exceptions import NotFittedError

    return type("NotFittedError", (InputError, NotFittedError), {})(message)


class Estimator(Generic[P, M]):
    task: ClassVar[str]
    """One of "classes", "links", "labels" or "parents"."""
    definition: Task[P, M]
    _result: Fitted[P, M] | None = None
    _origin: Origin

    def __init_subclass__(cls) -> None:
        """Make each task's `fit` record its options, for `inspect`."""
        super().__init_subclass__()
        if "fit" in vars(cls):
            cls.fit = _recording_options(vars(cls)["fit"])  # type: ignore[attr-defined]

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

        Args:
            method: The name of a method. "auto" trains several, and blends those that help on
                held-out data.
            settings: The method's settings, such as `{"dim": 16}`. docs/settings.md lists them.
                Under "auto", `{"NAME": {…}}` gives settings to one method alone.
            seed: The seed of every random draw. The same seed gives the same result.
            jobs: The number of threads. The default is all cores.
            device: Where PyTorch trains: "cpu", "cuda" or "cuda:N".
            tune: The number of trials in a search over the settings that you did not give.
            cluster: A Dask client, or the address of a scheduler, to run those trials on, or else
                the members of "auto".
            checkpoint: A folder in which `fit` saves its progress. `save` removes it.
            checkpoint_every: The number of seconds between checkpoints.
            resume: Carry on the interrupted fit whose progress is in `checkpoint`.
        """
        self.method = method
        self.settings = dict(settings or {})
        self.seed = _natural("seed", seed)
        self.jobs = count_jobs(jobs)
        self.device = str(device)
        self.tune = _natural("tune", tune)
        self.cluster = cluster
        self.checkpoint = None if checkpoint is None else Path(checkpoint)
        self.checkpoint_every = checkpoint_every
        self.resume = resume
        self._as_given = {"settings": settings, "jobs": jobs, "checkpoint": checkpoint}
        self._check_options()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments that this estimator was built with, as in scikit-learn.

        Args:
            deep: It has no effect, as no argument is itself an estimator.
        """
        names = signature(type(self)).parameters
        return {name: getattr(self, name) for name in names} | self._as_given

    def set_params(self, **params: Any) -> Self:
        """Change any of those arguments for the next `fit`, and return this estimator."""
        known = self.get_params()
        if unknown := params.keys() - known.keys():
            raise InputError(f"there is no parameter {min(unknown)!r}. Use {', '.join(known)}")
        vars(self).update(vars(type(self)(**known | params)))
        return self

    def __sklearn_clone__(self) -> Self:
        """An unfitted twin. It shares the cluster, since a connection cannot be copied."""
        params = self.get_params()
        return type(self)(**params | {"settings": deepcopy(params["settings"])})

    def __sklearn_is_fitted__(self) -> bool:
        return self._result is not None

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    @classmethod
    def restored(
        cls,
        fitted: Fitted[P, M],
        method: str,
        seed: int,
        jobs: int | None = None,
        version: str = __version__,
        options: dict[str, Any] | None = None,
    ) -> Self:
        """Wrap the result of an earlier fit in an estimator. `load` calls this."""
        estimator = cls(method, settings=fitted.config, seed=seed, jobs=jobs)
        estimator._result, estimator._origin = fitted, Origin(version, method, seed, options)
        return estimator

    def fit_problem(self, problem: P, *, is_scored: bool = True) -> Self:
        """Do the work of `fit` on inputs that are already read and matched to each other.

        Args:
            problem: Those inputs.
            is_scored: False if the fit's own scores are not wanted, as when it is tested on other
                data. A named method then has all the validation data to stop its training.
        """
        describe_input(problem)
        folder = self.checkpoint if workers.rank() == 0 else None
        if folder and self._result is not None and not self.resume:
            Checkpoints.clear(folder)  # they are those of this estimator's finished fit
        with locked(folder) if folder else nullcontext(), limited_threads(self.jobs):
            run = Run(self.seed, self.jobs, self.device, self._checkpoints(problem))
            plan = replace(self._plan(self.settings), is_scored=is_scored or self.method == "auto")
            if self.tune:
                plan = self._tuned(problem, plan, run)
            else:
                run = replace(run, cluster=self.cluster)
            self._result = fitting.fit(self.definition, problem, plan, run)
        tuned = {"tune": self.tune} if self.tune else {}
        self._origin = Origin(__version__, self.method, self.seed, tuned)
        if is_scored:
            describe_fit(self.fitted, self.definition.lineup, self.method, self.seed)
        return self

    @property
    def fitted(self) -> Fitted[P, M]:
        """The trained methods, their blend and their data. Its fields are private."""
        if self._result is None:
            raise _not_fitted(f"this {type(self).__name__} is not fitted yet. Call fit first")
        return self._result

    @property
    def summary(self) -> ModelSummary:
        """What the model was fitted on and how, with its scores. `inspect` returns this."""
        return ModelSummary(self.fitted, self._origin, self.definition.lineup)

    @property
    def config(self) -> dict[str, Any]:
        """The settings that reproduce this fit, with the same method and seed."""
        return dict(self.fitted.config)

    @property
    def scores(self) -> pd.DataFrame:
        """The metrics on held-out data, with a row for this model and one for each rival."""
        return score_table(self.fitted)

    @property
    def source_gains(self) -> pd.DataFrame:
        """How far each held-out metric falls without each source, or NaN for an unused source."""
        return source_table(self.fitted)

    def embeddings(self, coordinates: str = "ball", *, per: str = "point") -> pd.DataFrame:
        """The learned points, as a table of `id kind branch c x0 x1 …`.

        Args:
            coordinates: "ball" for the Poincaré ball, "hyperboloid" for the Lorentz model, or
                "tangent" for vectors at the origin, which suit tools that assume flat space.
            per: "point" for all points, or "node" for `node x0 x1 …`. That has one vector a node,
                always in tangent coordinates, for tools such as UMAP and scikit-learn.
        """
        from hyperbranch.tasks.exports import embedding_table

        return embedding_table(self.fitted, coordinates, per)

    @within_jobs
    def similar(
        self, nodes: Any = None, *, labels: Any = None, top: Top = 10, skip_unknown: bool = False
    ) -> pd.DataFrame:
        """Rank the nodes that are most like each node, or the labels most like each label.

        The columns are `node other score rank support`, or `label other …`. Then come `name` and
        `other_name`, if there are names. `support` says what the two share.

        Args:
            nodes: The nodes to ask about, as a list or a file.
            labels: The labels to ask about instead. Give ids or names.
            top: The number of rows for each, or "all".
            skip_unknown: Skip the names that match nothing, with a warning in place of an error.
        """
        from hyperbranch.tasks.similar import most_similar

        return most_similar(self.fitted, nodes, labels, top, skip_unknown)

    def export(
        self, path: str | os.PathLike[str], coordinates: str = "ball", *, per: str = "point"
    ) -> None:
        """Write the learned points for other tools, or the config that repeats the fit.

        Args:
            path: The file, whose suffix picks the format: .tsv, .csv, .npz, .txt for word2vec,
                .graphml for the whole network, or .toml for the config.
            coordinates: "ball", "hyperboloid" or "tangent", as for `embeddings`.
            per: "point" or "node", as for `embeddings`.
        """
        from hyperbranch.tasks.exports import export_embedding

        check_writable(Path(path))
        if per != "point" and format_suffix(path) in (".toml", ".graphml"):
            raise InputError(f"{path} is no table of vectors. Leave out {option('per')}")
        if Path(path).suffix.lower() == ".toml":
            with open_text(path) as stream:
                stream.write(config_text(self.fitted, self._origin.method, self._origin.seed))
        elif format_suffix(path) == ".graphml":
            from hyperbranch.report.model import write_network

            if not isinstance(self.fitted.problem, Problem):
                raise InputError(f"a model of {self.task} has no network to write as GraphML")
            write_network(path, self.fitted, self.seed, self.jobs)
        else:
            export_embedding(self.fitted, path, coordinates, per)

    def report(self, path: str | os.PathLike[str], *, jobs: int | None = None) -> None:
        """Write an interactive page about the model, which opens offline.

        Args:
            path: The .html file to write.
            jobs: The number of threads. The default is the model's own.
        """
        from hyperbranch.report.model import write_report

        check_output_path(path, PAGES)
        jobs = self.jobs if jobs is None else count_jobs(jobs)
        fitted, origin = self.fitted, self._origin
        write_report(path, fitted, self.definition.lineup, origin.method, origin.seed, jobs)

    def figures(self) -> "dict[str, Figure]":
        """The report's plots by name, as Plotly figures."""
        from hyperbranch.report.model import figures

        return figures(self.fitted, self.seed, self.jobs)

    @within_jobs
    def plot(
        self,
        name: str = "map",
        path: str | os.PathLike[str] | None = None,
        *,
        node: Any = None,
        rank: int = 1,
    ) -> "matplotlib.figure.Figure":
        """Draw one of the report's plots as a Matplotlib figure, which you may change.

        Args:
            name: "map", "tsne", "evidence", "calibration", "curvature" or "training_METHOD".
            path: A file to write as well: .svg, .pdf or .png.
            node: For "evidence", the node whose neighbours are drawn.
            rank: For "evidence", which of that node's predictions they speak for.
        """
        from hyperbranch.report.model_plots import plot_model

        return plot_model(self, name, path, node, rank)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to the file `path`, for `load`, and remove the fit's checkpoints."""
        check_output_path(path, MODELS)
        fitted = self.fitted
        manifest = {
            **self._origin._asdict(),
            "task": self.task,
            "settings": fitted.config,
            "members": [member.method for member in fitted.members],
            "validation": fitted.scores,
        }
        write_archive(path, "model", manifest, fitted)
        if self.checkpoint is not None:
            Checkpoints.clear(self.checkpoint)

    def __repr__(self) -> str:
        changed = _not_default(type(self), self.get_params())
        arguments = ", ".join(f"{name}={value!r}" for name, value in changed.items())
        state = "not fitted" if self._result is None else f"predicts with {self._result.choice}"
        return f"<{type(self).__name__}({arguments}): {state}>"

    def _repr_html_(self) -> str | None:
        """A notebook shows this for a fitted model, and else the plain `repr`."""
        return None if self._result is None else self.summary._repr_html_()

    def _read(
        self, graph: Any, taxonomy: Any, annotations: Any, options: Mapping[str, Any]
    ) -> tuple[Any, Any, Any]:
        return read_inputs(
            graph, taxonomy, annotations, options, device=self.device, jobs=self.jobs
        )

    def _check_options(self) -> None:
        check_device(self.device)
        self._plan(self.settings)
        if self.tune:
            tuning.search_space(self.task, self.method, self.settings)
        elif self.cluster is not None and self.method != "auto":
            raise InputError(
                "a cluster spreads the members of auto, or tuning trials, and this fit has "
                f"neither. Add {option('tune')}"
            )
        if self.resume and self.checkpoint is None:
            raise InputError(
                f"{option('resume', True)} needs the checkpoint folder of the fit to carry on"
            )
        if workers.count() > 1:
            self._check_spreadable()

    def _check_spreadable(self) -> None:
        if self.tune:
            raise InputError(
                f"tuning cannot be spread by torchrun. Use {option('cluster')} for its trials"
            )
        if self.method == "auto" or not find_method(self.task, self.method).model.uses_torch:
            able = [name for name, found in METHODS[self.task].items() if found.model.uses_torch]
            raise InputError(
                f"{self.method} cannot be spread over torchrun's workers. "
                f"Run it without torchrun, or choose one of {', '.join(able)}"
            )

    def _plan(self, settings: Mapping[str, Any]) -> Plan:
        return Plan.of(self.definition.lineup, self.method, settings)

    def _tuned(self, problem: P, plan: Plan, run: Run) -> Plan:
        holdout = self.definition.split(problem, plan, run)
        if not holdout.choosing_size:
            raise InputError("tuning needs validation data, and this fit can hold none out")

        def search(training: P, part: str) -> dict[str, Any]:
            study = tuning.Study(self.task, self.method, replace(holdout, training=training))
            return tuning.tune(study, self.settings, self.tune, run.part(part), self.cluster)

        members = self._plan(search(holdout.training, "tune")).members
        by_turn = [search(turn, f"tune-{number}") for number, turn in enumerate(holdout.turns)]
        return replace(plan, members=members, tuned_by_turn=by_turn)

    def _checkpoints(self, problem: P) -> Checkpoints | None:
        if self.checkpoint is None:
            return None
        choices = [self.task, self.method, self.settings, self.seed, self.tune]
        return Checkpoints(
            self.checkpoint,
            lambda: {"data": fingerprint(problem), "settings": fingerprint(choices)},
            every=self.checkpoint_every,
            resume=self.resume,
            writes=workers.rank() == 0,
        )


def _recording_options(fit: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(fit)
    def recording(self: Estimator[Any, Any], *inputs: Any, **options: Any) -> Any:
        fit(self, *inputs, **options)
        given = {name: _plain(value) for name, value in _not_default(fit, options).items()}
        self._origin = self._origin._replace(options=(self._origin.options or {}) | given)
        return self

    return recording


def _not_default(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's arguments that have a default, and differ from it."""
    defaults = {name: each.default for name, each in signature(function).parameters.items()}
    return {
        name: value
        for name, value in given.items()
        if value is not None
        and (default := defaults.get(name)) is not Parameter.empty
        and not (type(value) is type(default) and value == default)
    }


def _plain(value: Any) -> Any:
    """An option as the manifest holds it. A file loses its folder, and data becomes its type."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.isfile(value)):  # noqa: PTH113
        return Path(value).name
    if isinstance(value, list | tuple) and len(value) <= _LONGEST_RECORDED:
        return list(map(_plain, value))
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else f"a {type(value).__name__}"


def _natural(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{option(name)} must be a whole number, 0 or more, not {value!r}")
    return int(value)

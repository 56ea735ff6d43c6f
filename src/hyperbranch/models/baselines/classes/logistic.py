"""`logistic`: logistic regression on features that were smoothed over the network."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.baselines.classes.settling import Settling, over_all_classes
from hyperbranch.models.diffusion import diffuse, normalised_adjacency
from hyperbranch.models.features import condensed
from hyperbranch.models.spectral import spectral_coordinates
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

_HOPS = (10, 2, 0)
_RIDGES = (1.0, 0.1, 0.01, 10.0)
"""Validation chooses among these. Without it, the first of each holds."""


class LogisticSettings(Settings):
    hops: int | None = Field(None, ge=0)
    ridge: float | None = Field(None, gt=0)
    restart: float = Field(0.1, ge=0, lt=1)
    """The share of each hop that returns to the node's own features."""
    components: int = Field(128, ge=1)

    search: ClassVar = {"restart": (0.0, 0.05, 0.1, 0.2), "components": (32, 64, 128, 256, 512)}


@dataclass(frozen=True, eq=False)
class PropagatedLogistic(Settling, stored_as="PropagatedLogistic"):
    """Without features, it reads the nodes' spectral coordinates."""

    settings_class = LogisticSettings

    @classmethod
    def memory(cls, problem: ClassProblem, settings: LogisticSettings) -> int:
        features, nodes = problem.graph.features, problem.graph.n_nodes
        return (
            24 * nodes * min(settings.components, nodes if features is None else features.shape[1])
        )

    @classmethod
    def fit(cls, problem: ClassProblem, settings: LogisticSettings, run: Run) -> Self:
        tried = _candidates(problem, settings, run)
        held, true = problem.validation, problem.classes[problem.validation]

        def merit(candidate: tuple[Any, Array, Any]) -> float:
            """Accuracy, and the true classes' mean probability to break ties."""
            shares = over_all_classes(candidate[0].predict_proba(candidate[1][held]), problem)
            return np.sum(shares.argmax(1) == true) + shares[np.arange(len(true)), true].mean()

        model, table, settled = max(tried, key=merit) if len(held) else next(tried)
        return cls(over_all_classes(model.predict_proba(table), problem), settled)


def _candidates(
    problem: ClassProblem, settings: LogisticSettings, run: Run
) -> Iterator[tuple[Any, Array, dict[str, Any]]]:
    graph, step = problem.graph, normalised_adjacency(problem.graph)
    if graph.features is None:
        own = spectral_coordinates(graph, min(settings.components, graph.n_nodes), run.seed)
    else:
        own = condensed(graph.features, settings.components, run.seed)
    for hops in _HOPS if settings.hops is None else [settings.hops]:
        table = diffuse(step, own, hops, settings.restart)
        table = table - table.mean(axis=0)
        table /= max(np.linalg.norm(table, axis=1).mean(), 1e-12)
        for ridge in _RIDGES if settings.ridge is None else [settings.ridge]:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = LogisticRegression(C=1 / ridge, max_iter=200)
                model.fit(table[problem.train], problem.classes[problem.train])
            yield model, table, {"hops": hops, "ridge": ridge}

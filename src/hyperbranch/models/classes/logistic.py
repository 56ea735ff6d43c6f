"""`logistic`: logistic regression on features that were smoothed over the network."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from hyperbranch.data.graph import Graph
from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.classes.inputs import NodeVectors, TunedClassModel, from_logits
from hyperbranch.models.features import directions_of
from hyperbranch.numerics.operators import diffuse, smoothing_step
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

_COMPONENTS = (128, 32, 16)
_HOPS = (10, 2, 0)
_RIDGES = (1.0, 0.1, 0.01, 10.0)
"""Validation chooses among these. Without validation rows, the first of each is used."""


class LogisticSettings(Settings):
    hops: int | None = Field(None, ge=0, le=1000)
    ridge: float | None = Field(None, gt=0)
    restart: float = Field(0.1, ge=0, lt=1)
    """The share of each hop that returns to the node's own features."""
    components: int | None = Field(None, ge=1, le=10_000)

    search: ClassVar = {"restart": (0.0, 0.05, 0.1, 0.2), "components": (32, 64, 128, 256, 512)}


@dataclass(frozen=True, eq=False)
class PropagatedLogistic(TunedClassModel, stored_as="PropagatedLogistic"):
    """Spectral coordinates stand in for the features if the graph has none."""

    reads_sources: ClassVar = True

    restart: float = 0.0
    coefficients: Array | None = None
    """(columns, outputs) for the smoothed vectors."""
    intercepts: Array | None = None

    settings_class = LogisticSettings

    @classmethod
    def memory(cls, problem: ClassProblem, settings: LogisticSettings) -> int:
        features, nodes = problem.graph.features, problem.graph.n_nodes
        columns = nodes if features is None else features.shape[1]
        return 24 * nodes * min(settings.components or _COMPONENTS[0], columns)

    @classmethod
    def fit(cls, problem: ClassProblem, settings: LogisticSettings, run: Run) -> Self:
        return cls.best(cls._candidates(problem, settings, run), problem)

    def logits(self, problem: ClassProblem, nodes: Array) -> Array:
        assert self.vectors is not None
        blocks = self.vectors.blocks(problem.graph)
        hops, fitted = self.tuned["hops"], len(self.fitted)
        table = _smoothed(problem.graph, self.vectors, blocks, hops, self.restart, fitted)
        return table[nodes] @ self.coefficients + self.intercepts

    @classmethod
    def _candidates(
        cls, problem: ClassProblem, settings: LogisticSettings, run: Run
    ) -> Iterator[Self]:
        graph = problem.graph
        for components, vectors, blocks in _widths(graph, settings, run.seed):
            for hops in _HOPS if settings.hops is None else [settings.hops]:
                table = _smoothed(graph, vectors, blocks, hops, settings.restart, graph.n_nodes)
                mean, scale = _standardisation(table, blocks)
                rows = (table[problem.train] - mean) * scale
                for ridge in _RIDGES if settings.ridge is None else [settings.ridge]:
                    coefficients, intercepts = _regress(rows, problem.classes[problem.train], ridge)
                    coefficients = (coefficients * scale[:, None]).astype(np.float32)
                    intercepts = intercepts - mean @ coefficients
                    fitted = from_logits(table @ coefficients + intercepts, problem)
                    tuned = {"hops": hops, "ridge": ridge, "components": components}
                    yield cls(fitted, tuned, vectors, settings.restart, coefficients, intercepts)


def _widths(
    graph: Graph, settings: LogisticSettings, seed: int
) -> Iterator[tuple[int, NodeVectors, list[Array]]]:
    """The vectors for each number of components, unless that number would repeat the last ones."""
    widest = np.inf
    for components in _COMPONENTS if settings.components is None else [settings.components]:
        if components < widest:
            vectors = NodeVectors.fit(graph, components, seed)
            blocks = vectors.blocks(graph)
            widest = max(block.shape[1] for block in blocks)
            yield components, vectors, blocks


def _smoothed(
    graph: Graph, vectors: NodeVectors, blocks: list[Array], hops: int, restart: float, fitted: int
) -> Array:
    """The blocks side by side, each diffused over the network.

    Counts of words are first centred on the mean of the first `fitted` nodes, and only their
    direction is kept.
    """
    step, (first, *further) = smoothing_step(graph), blocks
    if vectors.condenser is not None and vectors.condenser.counts_words:
        centred = (first - first[:fitted].mean(axis=0)) * first.any(axis=1, keepdims=True)
        first = directions_of(diffuse(step, directions_of(centred), hops, restart))
    else:
        first = diffuse(step, first, hops, restart)
    return np.hstack([first, *(diffuse(step, block, hops, restart) for block in further)])


def _standardisation(table: Array, blocks: list[Array]) -> tuple[Array, Array]:
    """The columns' means, and factors that give each block's centred rows a mean length of 1."""
    mean, widths = table.mean(axis=0), [block.shape[1] for block in blocks]
    parts = np.split(table - mean, np.cumsum(widths)[:-1], axis=1)
    lengths = [max(np.linalg.norm(part, axis=1).mean(), 1e-6) for part in parts]
    return mean, 1 / np.repeat(lengths, widths)


def _regress(rows: Array, classes: Array, ridge: float) -> tuple[Array, Array]:
    """The coefficients and intercepts of logistic regression with an L2 penalty of `ridge`."""
    from sklearn.exceptions import ConvergenceWarning  # here, as a prediction does without
    from sklearn.linear_model import LogisticRegression

    # Row weights of 1/ridge do what the parameter `C` does, which scikit-learn is renaming.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(max_iter=200).fit(rows, classes, np.full(len(rows), 1 / ridge))
    return model.coef_.T, model.intercept_

"""The methods for parents. Each gives every candidate of a shortlist a score."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.special import softmax

from hyperbranch.data.stored import Array
from hyperbranch.data.terms import ParentProblem
from hyperbranch.models.base import Model
from hyperbranch.models.parents.candidates import Shortlists, examples
from hyperbranch.models.trees import Trees, grow_trees
from hyperbranch.training.run import Run
from hyperbranch.training.settings import Settings

_LISTS_AT_ONCE = 32
_WEIGHT_DECAY = 0.2
_HEAD, _TAIL_SHARE = 8, 0.1
"""Trees learn from the first candidates of every list, and from a share of the others."""
_PERCEPTRON, _BOOSTED = 42, 43  # streams of random numbers


class ParentModel(Model[ParentProblem]):
    @abstractmethod
    def scores(self, lists: Shortlists) -> Array:
        """(new terms, width) on a logarithmic scale, and higher for a likelier parent."""


class MeasureSettings(Settings):
    measure: Literal["similarity", "vote", "map", "children"] = "vote"


@dataclass(frozen=True, eq=False)
class OneMeasure(ParentModel, stored_as="OneMeasure"):
    """Ranks by a single measure: the simple rivals, and the learned map."""

    measure: str
    settings_class = MeasureSettings

    @classmethod
    def fit(cls, problem: ParentProblem, settings: MeasureSettings, run: Run) -> Self:
        return cls(settings.measure)

    def scores(self, lists: Shortlists) -> Array:
        match self.measure:
            case "similarity":
                return 10 * lists["similarity"]
            case "vote":
                return 2 * np.log(lists["similarity: vote"] + 0.03)
            case "map" if "vector map" in lists.columns:
                return 10 * lists["vector map"]
            case "map":
                return np.log(lists["word map"] + 1e-3)
        return lists["children"]


class PerceptronSettings(Settings):
    hidden: PositiveInt = 128
    steps: PositiveInt = 1_500
    learning_rate: PositiveFloat = 0.005
    search: ClassVar = {"hidden": [64, 128, 256], "steps": [500, 1_500, 4_000]}


@dataclass(frozen=True, eq=False)
class ListPerceptron(ParentModel, stored_as="ListPerceptron"):
    """One hidden layer beside a linear score, trained by a softmax over each shortlist."""

    means: Array
    scales: Array
    weights: list[Array]
    """Into the hidden layer, its biases, out of it, and past it."""
    settings_class = PerceptronSettings

    @classmethod
    def resolve(cls, problem: ParentProblem, settings: PerceptronSettings) -> Settings:
        """A small taxonomy is learnt by heart after about ten passes."""
        if "steps" in settings.model_fields_set:
            return settings
        steps = np.clip(len(problem.placed) // 2, 200, settings.steps)
        return settings.model_copy(update={"steps": int(steps)})

    @classmethod
    def fit(cls, problem: ParentProblem, settings: PerceptronSettings, run: Run) -> Self:
        lists, true = examples(problem, run)
        return cls.learn(lists.table, true, settings, run)

    @classmethod
    def learn(cls, table: Array, true: Array, settings: PerceptronSettings, run: Run) -> Self:
        """Adam with decoupled weight decay, at a rate that falls to zero."""
        rng, usable = run.rng(_PERCEPTRON), np.flatnonzero(true.any(axis=1))
        sample = table[rng.choice(usable, 1_000), :16].astype(np.float32)
        width, hidden = table.shape[2], settings.hidden
        first = rng.normal(0, 0.5 * width**-0.5, (width, hidden))
        weights = [
            each.astype(np.float32) for each in (first, *np.zeros((2, hidden)), 0 * first[:, 0])
        ]
        model = cls(sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + 1e-2, weights)
        moments = [np.zeros((2, *each.shape), np.float32) for each in weights]
        for step in range(1, settings.steps + 1):
            batch = rng.choice(usable, _LISTS_AT_ONCE)
            inputs, units, scores = model._forward(table[batch])
            shares = softmax(scores, axis=1)
            # Of several parents, the likelier counts for more, as one right answer is what helps.
            wanted = true[batch] * np.sqrt(shares + 1e-9)
            pull = (shares - wanted / wanted.sum(axis=1, keepdims=True)).ravel()
            inner = (units > 0) * np.outer(pull, weights[2])
            gradients = inputs.T @ inner, inner.sum(axis=0), pull @ units, pull @ inputs
            rate = settings.learning_rate * (1 - (step - 1) / settings.steps)
            for values, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                spread = np.sqrt(square / (1 - 0.99**step)) + 1e-6
                values -= rate * (mean / spread + _WEIGHT_DECAY * values)
        return model

    def scores(self, lists: Shortlists) -> Array:
        blocks = np.array_split(lists.table, len(lists.table) // 256 + 1)
        return np.concatenate([self._forward(block)[2] for block in blocks])

    def _forward(self, table: Array) -> tuple[Array, Array, Array]:
        into, biases, out, past = self.weights
        inputs = (table.reshape(-1, table.shape[2]).astype(np.float32) - self.means) / self.scales
        units = np.maximum(inputs @ into + biases, 0)
        return inputs, units, (units @ out + inputs @ past).reshape(table.shape[:2])


class BoostedSettings(Settings):
    rounds: PositiveInt = 50
    learning_rate: PositiveFloat = 0.2
    search: ClassVar = {"rounds": [50, 100, 200, 400], "learning_rate": [0.05, 0.1, 0.2]}


@dataclass(frozen=True, eq=False)
class BoostedParents(ParentModel, stored_as="BoostedParents"):
    """Boosted trees, which judge each candidate by itself."""

    trees: Trees
    settings_class = BoostedSettings

    @classmethod
    def fit(cls, problem: ParentProblem, settings: BoostedSettings, run: Run) -> Self:
        lists, true = examples(problem, run)
        is_sure = true | (np.arange(true.shape[1]) < _HEAD)
        kept = is_sure | (run.rng(_BOOSTED).random(true.shape) < _TAIL_SHARE)
        weights = np.where(is_sure, 1, 1 / _TAIL_SHARE)[kept]
        return cls(boost(lists.table[kept], true[kept], settings, run, weights=weights))

    def scores(self, lists: Shortlists) -> Array:
        rows = lists.table.reshape(-1, len(lists.columns))
        return self.trees.logits(rows).reshape(lists.candidates.shape)


def boost(table: Array, true: Array, settings: BoostedSettings, run: Run, **options: Any) -> Trees:
    options |= {"max_iter": settings.rounds, "learning_rate": settings.learning_rate}
    options |= {"max_features": 0.25, "min_samples_leaf": 40, "l2_regularization": 10}
    return grow_trees(table, true, seed=run.seed, bins=63, **options)

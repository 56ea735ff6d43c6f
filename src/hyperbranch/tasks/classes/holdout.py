"""The validation nodes that compare, blend and calibrate methods for classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.stored import Array
from hyperbranch.ensemble.stacking import pool_classes
from hyperbranch.metrics.calibration import reliability
from hyperbranch.metrics.classes import class_metrics
from hyperbranch.models.base import ClassModel
from hyperbranch.tasks.holdout import Holdout

_FEWEST_TO_CALIBRATE = 10
_FLATTEST = 1e-3


def log_shares(model: ClassModel, problem: ClassProblem, nodes: Array) -> Array:
    """A model's log probabilities, with a floor, so that no one member can veto a class."""
    return np.log(model.probabilities(problem)[nodes] + 1e-3 / len(problem.names))


def to_probabilities(log_odds: Array, sharpness: float | None) -> Array:
    return softmax((sharpness or 1.0) * log_odds, axis=1)


@dataclass(frozen=True, eq=False)
class ClassHoldout(Holdout[ClassProblem]):
    metric = "accuracy"

    @property
    def size(self) -> int:
        return len(self.training.validation)

    @property
    def description(self) -> str:
        return f"{self.size:,} validation nodes"

    @property
    def _true(self) -> Array:
        return self.training.classes[self.training.validation]

    def log_odds(self, model: Any) -> Array:
        return log_shares(model, self.training, self.training.validation)

    def metrics(self, log_odds: Array) -> dict[str, float]:
        return class_metrics(self._true, log_odds.argmax(axis=1))

    def weigh(self, log_odds: Array) -> Array:
        return pool_classes(log_odds, self._true)

    def calibrate(self, log_odds: Array) -> tuple[Any, dict[str, list[float]]]:
        """Temperature scaling, which changes no node's class."""
        if self.size < _FEWEST_TO_CALIBRATE:
            return None, {}
        sharpness = max(float(self.weigh(log_odds[None])[0]), _FLATTEST)
        confidence = to_probabilities(log_odds, sharpness).max(axis=1)
        return sharpness, reliability(log_odds.argmax(axis=1) == self._true, confidence)

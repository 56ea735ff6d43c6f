"""The validation nodes that compare, blend and calibrate methods for classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.stored import Array
from hyperbranch.ensemble.blend import WeightedSum
from hyperbranch.ensemble.stacking import stack_classes
from hyperbranch.metrics.calibration import Reliability, reliability
from hyperbranch.metrics.classes import class_metrics
from hyperbranch.models.base import ClassModel
from hyperbranch.tasks.fitted import Fitted
from hyperbranch.tasks.task import LogOddsHoldout

_FEWEST_TO_CALIBRATE = 10
_LEAST_INVERSE_TEMPERATURE = 1e-3


def log_probabilities(model: ClassModel, problem: ClassProblem, nodes: Array) -> Array:
    """A model's log probabilities, with a floor, so that no one member can veto a class."""
    return np.log(model.probabilities(problem)[nodes] + 1e-3 / len(problem.names))


def to_probabilities(log_odds: Array, blend: WeightedSum) -> Array:
    scale = blend.calibration if isinstance(blend.calibration, float) else 1.0
    return softmax(scale * log_odds, axis=1)


def class_probabilities(
    fitted: Fitted[ClassProblem, ClassModel, WeightedSum], nodes: Array
) -> Array:
    """(len(nodes), classes)."""
    log_odds = {
        name: log_probabilities(model, fitted.problem, nodes)
        for name, model in fitted.predictors.items()
    }
    return to_probabilities(fitted.blend.add(log_odds), fitted.blend)


@dataclass(frozen=True, eq=False)
class ClassHoldout(LogOddsHoldout[ClassProblem, ClassModel]):
    @property
    def measures(self) -> tuple[str, ...]:
        return ("accuracy",)

    @property
    def size(self) -> int:
        return len(self.training.validation)

    @property
    def description(self) -> str:
        return f"{self.size:,} validation nodes"

    @property
    def _true(self) -> Array:
        return self.training.classes[self.training.validation]

    def log_odds(self, model: ClassModel) -> Array:
        return log_probabilities(model, self.training, self.training.validation)

    def metrics_of(self, log_odds: Array) -> dict[str, float]:
        return class_metrics(self._true, log_odds.argmax(axis=1))

    def stack(self, log_odds: Array) -> Array:
        return stack_classes(log_odds, self._true)

    def calibration_of(self, log_odds: Array) -> tuple[float | None, Reliability]:
        """Temperature scaling, which changes no node's class."""
        if self.size < _FEWEST_TO_CALIBRATE:
            return None, {}
        inverse_temperature = max(float(self.stack(log_odds[None])[0]), _LEAST_INVERSE_TEMPERATURE)
        confidence = softmax(inverse_temperature * log_odds, axis=1).max(axis=1)
        return inverse_temperature, reliability(log_odds.argmax(axis=1) == self._true, confidence)

"""The validation nodes that compare, blend and calibrate methods for classes."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from hyperbranch.data.problems import ClassProblem
from hyperbranch.data.stored import Array
from hyperbranch.ensemble.blend import WeightedSum
from hyperbranch.ensemble.stacking import stack_classes
from hyperbranch.metrics.calibration import Reliability, reliability
from hyperbranch.metrics.classes import choose_measure, class_metrics
from hyperbranch.models.base import ClassModel
from hyperbranch.tasks.ablation import Gains
from hyperbranch.tasks.fitted import Fitted
from hyperbranch.tasks.task import LogOddsHoldout

_FEWEST_TO_CALIBRATE = 10
_LEAST_INVERSE_TEMPERATURE = 1e-3


def log_probabilities(
    model: ClassModel, problem: ClassProblem, nodes: Array, floor: float
) -> Array:
    return np.log(model.probabilities(problem)[nodes] + floor / len(problem.names))


def class_probabilities(
    fitted: Fitted[ClassProblem, ClassModel, WeightedSum], nodes: Array
) -> Array:
    """(len(nodes), classes)."""
    blend = fitted.blend
    log_odds = {
        name: log_probabilities(model, fitted.problem, nodes, blend.probability_floor)
        for name, model in fitted.predictors.items()
    }
    inverse_temperature = blend.calibration if isinstance(blend.calibration, float) else 1.0
    return softmax(inverse_temperature * blend.add(log_odds), axis=1)


@dataclass(frozen=True, eq=False)
class ClassHoldout(LogOddsHoldout[ClassProblem, ClassModel]):
    gains: Gains = field(default_factory=dict)

    @property
    def source_gains(self) -> Gains:
        return self.gains

    @property
    def measures(self) -> tuple[str, ...]:
        return (choose_measure(self.training.classes[self.training.train], self._true),)

    @property
    def size(self) -> int:
        return len(self.training.validation)

    @property
    def effective_size(self) -> float:
        """Where each class counts alike, the small ones decide how noisy the measure is."""
        sizes, (measure,) = np.unique(self._true, return_counts=True)[1], self.measures
        if measure == "accuracy" or not self.size:
            return self.size
        return (3 if measure == "auroc" else len(sizes) ** 2) / float(np.sum(1 / sizes))

    @property
    def description(self) -> str:
        return f"{self.size:,} validation nodes"

    @property
    def _true(self) -> Array:
        return self.training.classes[self.training.validation]

    def log_odds(self, model: ClassModel) -> Array:
        nodes = self.training.validation
        return log_probabilities(model, self.training, nodes, WeightedSum.probability_floor)

    def metrics_of(self, log_odds: Array) -> dict[str, float]:
        return class_metrics(self._true, log_odds)

    def stack(self, log_odds: Array) -> Array:
        return stack_classes(log_odds, self._true)

    def calibration_of(self, log_odds: Array) -> tuple[float | None, Reliability]:
        """Temperature scaling, which changes no node's class."""
        if self.size < _FEWEST_TO_CALIBRATE:
            return None, {}
        inverse_temperature = max(float(self.stack(log_odds[None])[0]), _LEAST_INVERSE_TEMPERATURE)
        confidence = softmax(inverse_temperature * log_odds, axis=1).max(axis=1)
        return inverse_temperature, reliability(log_odds.argmax(axis=1) == self._true, confidence)

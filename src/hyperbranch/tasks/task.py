"""What a task declares to the course of fitting: its split, its measure and its refit policy."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, ClassVar, Generic

from hyperbranch.data.stored import Array
from hyperbranch.ensemble.blend import WeightedSum, choose_weights
from hyperbranch.metrics.calibration import Reliability
from hyperbranch.models.base import M, P
from hyperbranch.tasks.fitted import B, Member
from hyperbranch.tasks.plan import Lineup, Plan
from hyperbranch.training.run import Run

ENOUGH = 15
"""The fewest held-out nodes or links on which methods are compared."""
SAMPLE = 100_000
"""The nodes and edges in all of the sample on which methods are compared for a large network."""


@dataclass(frozen=True, eq=False)
class Holdout(ABC, Generic[P, M, B]):
    """A training problem, and the validation data that scores, blends and calibrates its models."""

    training: P

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of held-out nodes or links, which may be zero."""

    @property
    def effective_size(self) -> float:
        """The number of independent trials whose mean would be as noisy as `measures` are."""
        return self.size

    @property
    @abstractmethod
    def description(self) -> str:
        """What was held out, such as "263 hidden edges"."""

    @property
    @abstractmethod
    def measures(self) -> tuple[str, ...]:
        """Those of `metrics` by which methods are compared. Higher is better."""

    @property
    def caveats(self) -> list[str]:
        """Sentences on what scores on this data do not show."""
        return []

    @property
    def source_gains(self) -> dict[str, dict[str, float]]:
        """How far each held-out measure falls without each source, if sources were weighed."""
        return {}

    @abstractmethod
    def metrics(self, models: Mapping[str, M], blend: B) -> dict[str, float]: ...

    @abstractmethod
    def fixed_blend(self, weights: Mapping[str, float]) -> B:
        """The blend that has these weights, with no calibration yet."""

    @abstractmethod
    def choose_blend(self, models: Mapping[str, M], run: Run) -> B:
        """A blend of some of these models, which none of them beats by `measures`."""

    @abstractmethod
    def calibrate(self, models: Mapping[str, M], blend: B, run: Run) -> tuple[B, Reliability]:
        """The blend with its calibration, and how well its probabilities come true."""

    def after_refit(
        self, models: Mapping[str, M], blend: B, problem: P, refitted: Mapping[str, M]
    ) -> B:
        """The blend for members that have trained again, on this problem."""
        return blend

    def metrics_alone(self, model: M) -> dict[str, float]:
        return self.metrics({"model": model}, self.fixed_blend({"model": 1.0}))

    def forget(self, model: M) -> None:
        """Drop whatever is cached for a model that is no longer wanted."""

    def objective(self, model: M) -> float:
        """The figure that a search of settings maximises."""
        metrics = self.metrics_alone(model)
        return fmean(metrics[name] for name in self.measures)


@dataclass(frozen=True, eq=False)
class LogOddsHoldout(Holdout[P, M, WeightedSum]):
    """Validation data for which a model's answers fit in one array, which a blend sums."""

    _cache: dict[M, Array] = field(default_factory=dict, init=False, repr=False)

    @abstractmethod
    def log_odds(self, model: M) -> Array:
        """A model's answers for the held-out data."""

    @abstractmethod
    def metrics_of(self, log_odds: Array) -> dict[str, float]: ...

    @abstractmethod
    def stack(self, log_odds: Array) -> Array:
        """The weight of each member's log odds, which lie along the first axis."""

    @abstractmethod
    def calibration_of(self, log_odds: Array) -> tuple[Any, Reliability]:
        """A `WeightedSum.calibration` for these log odds, and its reliability."""

    def metrics(self, models: Mapping[str, M], blend: WeightedSum) -> dict[str, float]:
        return self.metrics_of(blend.add(self._log_odds(models)))

    def fixed_blend(self, weights: Mapping[str, float]) -> WeightedSum:
        return WeightedSum(dict(weights))

    def choose_blend(self, models: Mapping[str, M], run: Run) -> WeightedSum:
        def measure(log_odds: Array) -> float:
            metrics = self.metrics_of(log_odds)
            return fmean(metrics[name] for name in self.measures)

        return choose_weights(self._log_odds(models), self.stack, measure)

    def calibrate(
        self, models: Mapping[str, M], blend: WeightedSum, run: Run
    ) -> tuple[WeightedSum, Reliability]:
        if not self.size:
            return blend, {}
        calibration, reliability = self.calibration_of(blend.add(self._log_odds(models)))
        blend = replace(blend, calibration=calibration)
        return with_blend_for_new_nodes(self, models, blend, run), reliability

    def forget(self, model: M) -> None:
        self._cache.pop(model, None)

    def _log_odds(self, models: Mapping[str, M]) -> dict[str, Array]:
        for model in models.values():
            if model not in self._cache:
                self._cache[model] = self.log_odds(model)
        return {name: self._cache[model] for name, model in models.items()}


def with_blend_for_new_nodes(
    holdout: Holdout[P, M, WeightedSum], models: Mapping[str, M], blend: WeightedSum, run: Run
) -> WeightedSum:
    """The blend, with a calibration of its inductive members alone if it has others too."""
    able = {name: models[name] for name in blend.members if models[name].inductive}
    if len(able) in (0, len(blend.members)):
        return blend
    return replace(blend, for_new_nodes=holdout.calibrate(able, blend.of_only(able), run)[0])


class Task(ABC, Generic[P, M, B]):
    lineup: ClassVar[Lineup]

    @abstractmethod
    def split(self, problem: P, plan: Plan, run: Run) -> Holdout[P, M, B]:
        """Hold out the user's validation data, or else draw some."""

    def sample(self, holdout: Holdout[P, M, B], run: Run) -> Holdout[P, M, B] | None:
        """About `SAMPLE` nodes and edges of the training problem, if a part can stand for it."""
        return None

    def final_problem(self, problem: P, holdout: Holdout[P, M, B]) -> P:
        """The problem that the finished model is asked about."""
        return problem

    @abstractmethod
    def refit_settings(
        self, member: Member[M], problem: P, holdout: Holdout[P, M, B], plan: Plan
    ) -> Mapping[str, Any] | None:
        """The refit policy: the settings with which a member trains again on the final problem,
        or None to keep the model that was validated."""

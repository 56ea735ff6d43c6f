"""What a task's validation data must be able to do: score, weigh and calibrate methods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

from hyperbranch.data.stored import Array
from hyperbranch.models.base import P


@dataclass(frozen=True, eq=False)
class Holdout(ABC, Generic[P]):
    """A training problem, which carries its own validation data."""

    training: P
    metric: ClassVar[str]
    """The one of `metrics` that decides."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of held-out nodes or links, which may be zero."""

    @property
    @abstractmethod
    def description(self) -> str: ...

    @abstractmethod
    def log_odds(self, model: Any) -> Array:
        """A model's answers for the held-out data, in the form in which a blend adds them."""

    @abstractmethod
    def metrics(self, log_odds: Array) -> dict[str, float]: ...

    @abstractmethod
    def weigh(self, log_odds: Array) -> Array:
        """The best weight for each member's answers, which lie along the first axis."""

    @abstractmethod
    def calibrate(self, log_odds: Array) -> tuple[Any, dict[str, list[float]]]:
        """What turns such answers into probabilities, and the reliability of those."""

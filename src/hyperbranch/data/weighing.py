"""How much each source counts, as held-out data decided it."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import Self

from hyperbranch.data.hints import HINTS
from hyperbranch.data.stored import Stored


@dataclass(frozen=True)
class KernelWeights(Stored, stored_as="KernelWeights"):
    kernels: dict[str, float]
    """By source. A source that is missing has no weight."""
    ridge: float = 1.0
    hint: float = 0.0
    """What a hint of the very label adds to its score."""
    gains: dict[str, float] = field(default_factory=dict)
    """For each source that was tried, how far the held-out measure falls without it. It is empty
    where too little could be held out."""

    def without(self, source: str) -> Self:
        """The ridge takes the kernel's place on the diagonal, which keeps the fit as smooth."""
        others = {name: weight for name, weight in self.kernels.items() if name != source}
        hint = 0.0 if source == HINTS else self.hint
        return replace(self, kernels=others, ridge=self.ridge + self.kernels[source], hint=hint)

    def within(self, sources: Container[str]) -> Self:
        """The weights for a problem that may lack a source, as new nodes may lack features."""
        kernels = {name: weight for name, weight in self.kernels.items() if name in sources}
        return replace(self, kernels=kernels or {"network": 0.0})


@dataclass(frozen=True)
class Weighing(Stored, stored_as="Weighing"):
    """The weights of a label problem's sources."""

    annotated: KernelWeights
    """For further labels of nodes that have some. The measure is MRR."""
    unannotated: KernelWeights
    """For the labels of nodes that have none. The measure is Fmax."""
    sharpness: dict[str, float]
    """For each network, the power on its strengths."""
    steepness: float
    """Of the kernel of sequences."""
    exact: bool
    """Whether the weights are for the exact solution, which only a small problem can afford."""

    @property
    def useful(self) -> set[str]:
        return {*self.annotated.kernels, *self.unannotated.kernels}

    @property
    def gains(self) -> dict[str, dict[str, float]]:
        """By source and measure. A measure is missing where the source got no weight."""
        by_measure = {"mrr": self.annotated, "fmax": self.unannotated}
        return {
            source: {
                measure: weights.gains[source]
                for measure, weights in by_measure.items()
                if source in weights.kernels and source in weights.gains
            }
            for source in self.annotated.gains | self.unannotated.gains
        }

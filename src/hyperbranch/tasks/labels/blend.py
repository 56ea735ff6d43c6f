"""How the members' heads become one score and one probability."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from hyperbranch.data.stored import Array, Stored
from hyperbranch.ensemble.blend import Blend
from hyperbranch.ensemble.calibration import Calibration
from hyperbranch.models.heads import Heads

Weights = dict[str, list[float]]
"""For each member, the factors on its two heads."""


@dataclass(frozen=True, eq=False)
class LabelFormula(Stored, stored_as="LabelFormula"):
    specific: Weights
    applies: Weights
    calibration: Calibration | None = None

    @property
    def members(self) -> set[str]:
        return {*self.specific, *self.applies}


@dataclass(frozen=True, eq=False)
class LabelBlend(Blend, stored_as="LabelBlend"):
    annotated: LabelFormula
    bare: LabelFormula
    """For nodes without annotations."""

    @classmethod
    def of(cls, weights: Mapping[str, float]) -> Self:
        """One formula for all nodes, in which each head answers its own question."""
        specific = {name: [weight, 0.0] for name, weight in weights.items()}
        formula = LabelFormula(specific, {name: pair[::-1] for name, pair in specific.items()})
        return cls(formula, formula)

    @classmethod
    def even(cls, names: list[str]) -> Self:
        return cls.of(dict.fromkeys(names, 1.0))

    @property
    def members(self) -> set[str]:
        return self.annotated.members | self.bare.members

    def __str__(self) -> str:
        kinds = [" + ".join({**f.specific, **f.applies}) for f in (self.annotated, self.bare)]
        if kinds[0] == kinds[1]:
            return kinds[0]
        return "{} for nodes with annotations, and {} for those without".format(*kinds)


def weighted_sum(weights: Weights, heads: Mapping[str, Heads]) -> Array:
    terms = (
        np.float32(factor) * head
        for name, factors in weights.items()
        for factor, head in zip(factors, heads[name], strict=True)
        if factor
    )
    return np.asarray(sum(terms))

"""How the members' heads become a label's score and its two probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from hyperbranch.data.stored import Array, Stored
from hyperbranch.ensemble.blend import Blend
from hyperbranch.ensemble.calibration import Calibration
from hyperbranch.ensemble.stacker import Stacker
from hyperbranch.models.heads import Heads

_CASES_AT_ONCE = 2**15
"""So many cases' terms stay in the processor's cache."""

Weights: TypeAlias = dict[str, list[float]]
"""For each member, the factors on its two heads."""


class Inputs(NamedTuple):
    """What a blend reads of some node–label pairs. All arrays have one shape."""

    heads: Mapping[str, Heads]
    """By member, on a logarithmic scale."""
    context: list[Array]
    """What the taxonomy and the network say of each pair. Only a `Stack` needs it."""


@dataclass(frozen=True, eq=False)
class Stack(Stored, stored_as="LabelStack"):
    """A stacker over the members' heads and the context.

    On the logarithmic scale, the top of a ranking is a small part of a head's range. So each head
    enters twice: whole, and as its excess over a knot, which lets the top have a slope of its own.
    """

    knots: dict[str, list[float]]
    """For each member, the knots of its two heads."""
    stacker: Stacker

    def __call__(self, inputs: Inputs) -> Array:
        flat = Inputs(
            {name: Heads(*map(np.ravel, inputs.heads[name])) for name in self.knots},
            list(map(np.ravel, inputs.context)),
        )
        scores = np.empty(flat.context[0].size, np.float32)
        for start in range(0, len(scores), _CASES_AT_ONCE):
            part = slice(start, start + _CASES_AT_ONCE)
            scores[part] = self.stacker(stack_terms(self.knots, flat, part))
        return scores.reshape(inputs.context[0].shape)


def stack_terms(knots: Mapping[str, list[float]], inputs: Inputs, cases: slice | Array) -> Array:
    """(4·members + context, cases) float32, from flat inputs."""
    terms = [
        term
        for name in knots
        for head, knot in zip(inputs.heads[name], knots[name], strict=True)
        for term in (head[cases], np.maximum(head[cases] - np.float32(knot), 0))
    ]
    return np.array([*terms, *(term[cases] for term in inputs.context)], np.float32)


def combine(rule: Weights | Stack, inputs: Inputs) -> Array:
    if isinstance(rule, Stack):
        return rule(inputs)
    terms = (
        np.float32(factor) * head
        for name, factors in rule.items()
        for factor, head in zip(factors, inputs.heads[name], strict=True)
        if factor
    )
    return np.asarray(sum(terms))


@dataclass(frozen=True, eq=False)
class ExactCalibration(Stored, stored_as="ExactCalibration"):
    """From `score` to `exact_probability`. A node adds one offset to all its scores, which puts
    nodes on one scale and keeps the order of each one's labels."""

    offset_weights: Array
    """For the node's covariates."""
    calibration: Calibration

    def __call__(self, scores: Array, covariates: Array) -> Array:
        return self.calibration(scores + covariates @ self.offset_weights)

    def shifted(self, scores: Array, covariates: Array) -> Array:
        """(nodes, labels) scores, each with its node's offset."""
        return scores + covariates @ self.offset_weights[:, None]

    def on_scale_of(self, other: Calibration, scores: Array, covariates: Array) -> Array:
        """For (nodes, labels) scores, the values to which `other` gives the same probabilities."""
        return self.calibration.on_scale_of(other, self.shifted(scores, covariates))


@dataclass(frozen=True, eq=False)
class LabelFormula(Stored, stored_as="LabelFormula"):
    specific: Weights | Stack
    """It gives `score`."""
    applies: Weights | Stack
    """It gives the log odds that `calibration` turns into `probability`."""
    calibration: Calibration | None = None
    exact: ExactCalibration | None = None

    @property
    def members(self) -> list[str]:
        rules = self.specific, self.applies
        names = (rule.knots if isinstance(rule, Stack) else rule for rule in rules)
        return list(dict.fromkeys(name for each in names for name in each))

    @property
    def needs_context(self) -> bool:
        return isinstance(self.specific, Stack) or isinstance(self.applies, Stack)


@dataclass(frozen=True, eq=False)
class LabelBlend(Blend, stored_as="LabelBlend", stored_fields={"unannotated": "bare"}):
    annotated: LabelFormula
    """For nodes that have annotations."""
    unannotated: LabelFormula
    unused_probability: float | None = None
    """The greatest probability of a label that no node has. Such labels then rank last."""
    label_ap: Array | None = None
    """(labels,) the held-out average precision of each label, or of labels of its size."""

    @classmethod
    def of(cls, weights: Mapping[str, float]) -> Self:
        """One formula for all nodes, in which each head answers its own question."""
        specific = {name: [weight, 0.0] for name, weight in weights.items()}
        formula = LabelFormula(specific, {name: pair[::-1] for name, pair in specific.items()})
        return cls(formula, formula)

    @property
    def formulas(self) -> tuple[LabelFormula, LabelFormula]:
        return self.annotated, self.unannotated

    @property
    def members(self) -> set[str]:
        return {*self.annotated.members, *self.unannotated.members}

    def __str__(self) -> str:
        first, second = (formula.members for formula in self.formulas)
        if set(first) == set(second):
            return " + ".join(first)
        return (
            f"{' + '.join(first)} for nodes with annotations, "
            f"and {' + '.join(second)} for those without"
        )

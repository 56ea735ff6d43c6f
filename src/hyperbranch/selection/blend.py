"""Blends of the members' scores, learned by stacking (Wolpert; Breiman)."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from hyperbranch.data.stored import Array, Stored
from hyperbranch.selection.cases import Cases
from hyperbranch.selection.regression import Coefficients, regress

Outputs: TypeAlias = Mapping[str, Sequence[Array] | Array]
"""By member, its one or more arrays of scores. All have one shape."""

_LEAST_SHARE = 0.05
"""A member that has less of the effect than this leaves a blend."""
_SUM_PENALTY, _STACK_PENALTY = 1.0, 10.0
_KNOT_QUANTILE = 0.7
_CASES_AT_ONCE = 2**15
"""So many cases' terms stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Blend(Stored, stored_as="Blend"):
    """One score from the members' outputs: their weighted sum, or a flexible stack.

    On a logarithmic scale, the top of a ranking is a small part of an output's range. So a stack
    reads each output twice: whole, and as its excess over a knot, which gives the top a slope of
    its own. It then reads the context. One from an older model file may have a hidden layer.
    """

    shares: dict[str, float]
    """By member, in the order of the terms, its share of the blend's effect."""
    weights: Array
    """(1 + hidden units, terms), as in `Coefficients`."""
    biases: Array
    output: Array
    knots: Array | None = None
    """Of a stack, one for each output of each member."""

    @classmethod
    def sum_of(cls, weights: Mapping[str, float], answer: int = 0, outputs: int = 1) -> Self:
        """The weighted sum of the members' answers, each of which is one of so many outputs."""
        factors = np.zeros((len(weights), outputs))
        factors[:, answer] = list(weights.values())
        shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        return cls(shares, factors.reshape(1, -1), np.zeros(1), np.zeros(0))

    @classmethod
    def fit(cls, cases: Cases, *, flexible: bool = False, part: float = 1.0) -> Self:
        """The blend of all these members that minimises the cases' loss.

        A stack that learns from a `part` of all cases gets that part of the penalty. Its scores
        would otherwise spread less than the final stack's, which is calibrated on them.
        """
        columns = np.concatenate(list(cases.outputs.values()))
        shares, loss = dict.fromkeys(cases.outputs, 1.0), cases.loss(cases)
        if not flexible:
            # The bias puts the blends of all folds on one scale, which one calibration then serves.
            found = regress(columns, loss, _SUM_PENALTY, non_negative=len(columns))
            return cls(shares, *found).measured_on(cases)
        assert cases.context is not None
        knots = np.quantile(columns[:, cases.true], _KNOT_QUANTILE, axis=1).astype(np.float32)
        terms = _stack_terms(columns, knots, cases.context)
        found = regress(terms, loss, part * _STACK_PENALTY)
        return cls(shares, *found, knots).measured_on(cases)

    @classmethod
    def fit_pruned(cls, cases: Cases, *, flexible: bool = False, part: float = 1.0) -> Self:
        """The same, of only the members that contribute."""
        blend = cls.fit(cases, flexible=flexible, part=part)
        while len(kept := [n for n, s in blend.shares.items() if s >= _LEAST_SHARE]):
            if len(kept) == len(blend.shares):
                break
            blend = cls.fit(cases.of_members(kept), flexible=flexible, part=part)
        return blend

    def tempered(self, cases: Cases) -> Self:
        """The mean of this stack and of its members' weighted sum, whose errors differ."""
        plain = self.fit(cases.of_members(self.members))
        weights, biases = self.weights / 2, (self.biases + plain.biases) / 2
        weights[:, : plain.weights.size] += plain.weights / 2
        return replace(self, weights=weights, biases=biases).measured_on(cases)

    @property
    def members(self) -> list[str]:
        return list(self.shares)

    @property
    def reads_context(self) -> bool:
        return self.knots is not None

    def __call__(self, outputs: Outputs, context: Sequence[Array] | Array | None = None) -> Array:
        columns = [column for name in self.shares for column in outputs[name]]
        if self.knots is None:
            terms = zip(self.weights[0].tolist(), columns, strict=True)
            bias = np.full_like(columns[0], self.biases[0])
            return sum((factor * each for factor, each in terms if factor), bias)
        assert context is not None
        shape, stack = columns[0].shape, Coefficients(self.weights, self.biases, self.output)
        flat = list(map(np.ravel, columns)), list(map(np.ravel, context))
        scores = np.empty(columns[0].size, np.float32)
        for start in range(0, len(scores), _CASES_AT_ONCE):
            part = slice(start, start + _CASES_AT_ONCE)
            own, around = (np.array([row[part] for row in rows], np.float32) for rows in flat)
            scores[part] = stack(_stack_terms(own, self.knots, around))
        return scores.reshape(shape)

    def measured_on(self, cases: Cases) -> Self:
        """The blend with its `shares`: how far each member moves the scores within a node's list.

        The weights themselves would mislead, as the members' outputs differ in scale.
        """
        cases = cases.of_members(self.members).take(np.arange(min(len(cases.true), _CASES_AT_ONCE)))
        scores, effects = self(cases.outputs, cases.context), {}
        sizes = np.maximum(np.bincount(cases.nodes), 1)
        for name, own in cases.outputs.items():
            silent = np.broadcast_to(own.mean(axis=1, keepdims=True), own.shape)
            change = scores - self(cases.outputs | {name: silent}, cases.context)
            change = change - (np.bincount(cases.nodes, change) / sizes)[cases.nodes]
            effects[name] = float(change.std()) + 1e-12
        total = sum(effects.values())
        return replace(self, shares={name: effect / total for name, effect in effects.items()})

    def of_only(self, names: Collection[str]) -> "Blend":
        """The weighted sum of only these members, which have one output each."""
        weights = dict(zip(self.shares, self.weights[0].tolist(), strict=True))
        scale = sum(weights.values()) / sum(weights[name] for name in names)
        return Blend.sum_of({name: scale * weights[name] for name in names})

    def __str__(self) -> str:
        ranked = sorted(self.shares, key=lambda name: -self.shares[name])
        if len(ranked) == 1:
            return ranked[0]
        return " + ".join(f"{self.shares[name]:.0%} {name}" for name in ranked)


def _stack_terms(columns: Array, knots: Array, context: Array) -> Array:
    return np.concatenate([columns, np.maximum(columns - knots[:, None], 0), context])

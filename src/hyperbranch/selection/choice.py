"""Choosing a blend and calibrating it, with scores from cases that had no say in either.

The held-out nodes are divided into folds. The whole choice, its own cross-validation included, is
made once for each fold without that fold, and is then scored on it. The choice that predicts is
made once more, with all folds.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

import numpy as np
from scipy.special import expit

from hyperbranch.data.stored import Array, Stored
from hyperbranch.metrics.calibration import Reliability, reliability
from hyperbranch.numerics.cache import cached
from hyperbranch.runtime.parallel import spread
from hyperbranch.selection.blend import Blend
from hyperbranch.selection.calibration import Calibration, likelihood_loss
from hyperbranch.selection.cases import Cases, ranking_loss
from hyperbranch.selection.comparison import TO_REPORT, Estimate

FOLDS = 3
"""A node's fold is its group modulo this."""
_FEWEST_TO_STACK = 5

_Value = TypeVar("_Value")
_Folds: TypeAlias = frozenset[int]
_Option: TypeAlias = Callable[[_Folds], Blend]
"""A way to blend. It gives the blend that it learns from some folds."""
_ALL = frozenset(range(FOLDS))


@dataclass(frozen=True, eq=False)
class Rule(Stored, stored_as="Rule"):
    """How the members' outputs become a score, and that score a probability."""

    blend: Blend
    calibration: Calibration | None = None
    """None if nothing could be held out."""
    informative: bool = True
    """Whether the scores foretold held-out cases better than the base rate did. If they did not,
    the calibration gives the base rate."""


@dataclass(frozen=True, eq=False)
class Selection:
    rule: Rule
    """The rule that predicts."""
    without_fold: list[Rule]
    """For each fold, the rule that was chosen and calibrated without it."""
    scores: Array
    """Each case's score under the rule that never saw it. Printed figures come from these."""
    log_odds: Array
    """Likewise, calibrated."""
    reliability: Reliability
    """How often the probabilities of those rules came true."""


class Selector:
    """Chooses among the members and their blends, unless the blend is `fixed`, and calibrates.

    The best member stands until a weighted sum beats it. Where cases have a context, which no
    member reads, a tempered stack stands until the best member or the plain stack beats it.
    Each blend is fitted once, whichever choices need it.
    A `default` blend stands until the winner of all that beats it as surely as a verdict requires.
    """

    def __init__(
        self, cases: Cases, fixed: Blend | None = None, *, default: Blend | None = None
    ) -> None:
        self._default = None if default is None else default.measured_on(cases)
        self._cases = replace(cases, places=np.arange(len(cases.true)))
        self._within, self._choice = _once(self._take_folds), _once(self._choose)
        outputs = len(next(iter(cases.outputs.values())))
        alone = [Blend.sum_of({name: 1.0}, cases.answer, outputs) for name in cases.outputs]
        self._members = alone if fixed is None else [fixed.measured_on(cases)]
        self._stacks: list[_Option] = list(map(_once, self._stack_options()))

    @property
    def blend(self) -> Blend:
        """The blend that predicts."""
        return self._choice(_ALL)[0]

    @property
    def scores(self) -> Array:
        """That blend's cross-validated scores."""
        return self._choice(_ALL)[1]

    def blend_without(self, group: int) -> Blend:
        """The blend chosen without this group's fold, for a task that needs no calibration."""
        return self._choice(_ALL - {group % FOLDS})[0]

    def select(self, *, base: Array | float = 0.0, floor: Array | None = None) -> Selection:
        """The calibrated choice, and how it does on cases that it has not seen.

        For exclusive cases, `base` are the logarithms of their base rates. `floor` are log odds
        below which the task lets no case fall, so that the calibration can allow for them.
        """

        def calibrated(_: None, folds: _Folds) -> Rule:
            (blend, scores), cases = self._choice(folds), self._within(folds)
            cases = replace(cases, floor=None if floor is None else floor[cases.places])
            return Rule(blend, Calibration.fit(cases, scores) if cases.counts.any() else None)

        cases, folds = replace(self._cases, floor=floor), self._cases.groups % FOLDS
        rule, *rules = spread(calibrated, None, [_ALL, *(_ALL - {fold} for fold in range(FOLDS))])
        raw, log_odds = np.zeros((2, len(folds)))
        for fold, other in enumerate(rules):
            own = cases.take(folds == fold)
            raw[folds == fold] = scores = other.blend(own.outputs, own.context)
            if other.calibration is not None and len(scores):
                log_odds[folds == fold] = other.calibration.log_odds(*own.prepare(own, scores))
        # The folds' blends may differ in scale, but their log odds do not.
        scores = raw if len(self._members) == 1 else log_odds
        if rule.calibration is None:
            return Selection(rule, rules, scores, log_odds, {})

        chosen, unfloored = self.scores, replace(cases, floor=None)
        flat = Calibration.fit(unfloored, chosen, flat=True)
        base_rates = flat.log_odds(chosen) + base
        if not _likelihood(cases, log_odds).beats(_likelihood(unfloored, base_rates), TO_REPORT):
            rule, log_odds = Rule(rule.blend, flat, informative=False), base_rates
        log_odds = log_odds if floor is None else np.maximum(log_odds, floor)
        return Selection(rule, rules, scores, log_odds, _reliability(cases, log_odds))

    def _choose(self, folds: _Folds) -> tuple[Blend, Array]:
        """The choice within these folds, and its cross-validated scores."""
        cases = self._within(folds)
        if len(self._members) == 1:
            return self._members[0], self._members[0](cases.outputs)
        counted = cases.weights > 0
        measured = cases.of_members([]).take(counted)

        def merit(scores: Array) -> Estimate:
            return cases.measure(measured, scores[counted])

        blend = max(self._members, key=lambda member: merit(member(cases.outputs)).value)
        scores, winner = blend(cases.outputs), None
        best = merit(scores)
        favoured = None if cases.context is None else self._stacks[0]
        for option in self._stacks if all(self._can_stack(folds - {f}) for f in folds) else ():
            tried = self._cross_validated(option, folds)
            found = merit(tried)
            if found.beats(best) or (option is favoured and not best.beats(found)):
                scores, winner, best = tried, option, found
        if self._default is not None:
            usual = self._default(cases.outputs)
            if not best.beats(merit(usual), TO_REPORT):
                return self._default, usual
        return blend if winner is None else winner(folds), scores

    def _stack_options(self) -> list[_Option]:
        """A sum or, with a context, the tempered stack and then the plain one."""

        def training(folds: _Folds) -> Cases:
            cases = self._within(folds)
            cases = cases.take(cases.weights > 0)
            return replace(cases, weights=cases.weights / _unit(cases))

        if self._cases.context is None:
            return [lambda folds: Blend.fit_pruned(training(folds))]

        @_once
        def stack(folds: _Folds) -> Blend:
            return Blend.fit_pruned(training(folds), flexible=True, part=len(folds) / FOLDS)

        return [lambda folds: stack(folds).tempered(training(folds)), stack]

    def _can_stack(self, folds: _Folds) -> bool:
        cases = self._within(folds)
        return bool(np.count_nonzero(cases.true * cases.weights) >= _FEWEST_TO_STACK)

    def _cross_validated(self, option: _Option, folds: _Folds) -> Array:
        cases = self._within(folds)
        scores = np.empty(len(cases.true))

        def score(_: None, fold: int) -> None:
            own = cases.groups % FOLDS == fold
            part = cases.take(own)
            scores[own] = option(folds - {fold})(part.outputs, part.context)

        list(spread(score, None, list(folds)))
        return scores

    def _take_folds(self, folds: _Folds) -> Cases:
        """A true case that another fold lists too is left out, and the rest make up for it."""
        cases = self._cases
        if folds == _ALL:
            return cases
        kept = np.isin(cases.groups % FOLDS, list(folds))
        if cases.other_groups is None:
            return cases.take(kept)
        cases = cases.take(kept & (np.isin(cases.other_groups % FOLDS, list(folds)) | ~cases.true))
        return replace(cases, counts=cases.counts * np.where(cases.true, FOLDS / len(folds), 1))


def _once(of_folds: Callable[[_Folds], _Value]) -> Callable[[_Folds], _Value]:
    """Like `functools.cache`, except that a second thread waits for the first one's result."""
    return lambda folds: cached(of_folds, folds, lambda: of_folds(folds))


def _unit(cases: Cases) -> float:
    """The weight of a typical true case. In a list, weights are numbers of candidates already."""
    return 1.0 if cases.loss is ranking_loss else float(cases.weights[cases.true].mean())


def _likelihood(cases: Cases, log_odds: Array) -> Estimate:
    present = np.unique(cases.groups[cases.counts > 0])
    losses = np.bincount(cases.groups, likelihood_loss(cases)(log_odds)[0])[present]
    return Estimate.of_mean(-losses, present)


def _reliability(cases: Cases, log_odds: Array) -> Reliability:
    weights = cases.counts
    if cases.is_exclusive:
        masses = np.exp(np.clip(log_odds, -300, 300))
        probabilities = masses / np.bincount(cases.nodes, masses)[cases.nodes]
    else:
        probabilities = expit(log_odds)
    if cases.hidden_per_missing is not None:
        # The held-out cases stand in for the unrecorded true ones, which are among the false.
        weights = weights * np.where(cases.true, 1 / cases.hidden_per_missing, 1 - probabilities)
    return reliability(cases.true, probabilities, weights=weights)

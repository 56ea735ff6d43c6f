"""From a blend's log odds to the chance that a label is among a node's hidden annotations."""

from dataclasses import replace

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.ensemble.calibration import Calibration, cross_calibrated
from hyperbranch.metrics.calibration import reliability
from hyperbranch.models.baselines.labels.frequency import known_labels
from hyperbranch.tasks.labels.blend import LabelBlend
from hyperbranch.tasks.labels.holdout import Calls, LabelHoldout, Outcome
from hyperbranch.tasks.labels.ranking import LabelRanker
from hyperbranch.tasks.task import ENOUGH

MISSING = 0.1
"""The share of annotated nodes' annotations that a probability takes to be missing."""
_CONTROLS = 1_000

Cases = tuple[Array, Array, Array]
"""Log odds, whether each came true, and how many cases each stands for."""


def calibrate(
    ranker: LabelRanker, holdout: LabelHoldout, outcome: Outcome, rng: np.random.Generator
) -> tuple[LabelBlend, dict[str, list[float]]]:
    """The calibrated blend and its reliability. One kind of node may stand in for the other."""
    kinds = (
        _annotated_cases(ranker, holdout, outcome, rng),
        _cases(outcome.bare, holdout.say[holdout.groups[1], None]),
    )
    annotated, bare = (_fit(*cases) if len(cases[0]) else None for cases in kinds)
    blend = LabelBlend(
        replace(ranker.blend.annotated, calibration=annotated or bare),
        replace(ranker.blend.bare, calibration=bare or annotated),
    )
    checked = [
        (true, cross_calibrated(log_odds, true, counts), counts)
        for log_odds, true, counts in kinds
        if min(true.sum(), (~true).sum()) >= 2
    ]
    if not checked:
        return blend, {}
    true, probabilities, counts = map(np.concatenate, zip(*checked, strict=True))
    return blend, reliability(true, probabilities, weights=counts)


def _fit(log_odds: Array, true: Array, counts: Array) -> Calibration:
    """A few cases would give near certainty, so two imagined ones, true and false, temper them."""
    if min(true.sum(), (~true).sum()) >= ENOUGH:
        return Calibration.fit(log_odds, true, counts)
    imagined = np.full(len(true), 1 / len(true))
    return Calibration.fit(
        np.tile(log_odds, 2), np.r_[true, ~true], np.r_[counts + imagined, imagined]
    )


def _annotated_cases(
    ranker: LabelRanker, holdout: LabelHoldout, outcome: Outcome, rng: np.random.Generator
) -> Cases:
    """Nodes that lost nothing count too, or every node would seem sure to lack some label."""
    asked, cases = holdout.groups[0], _cases(outcome.annotated, 1)
    if not len(asked):
        return cases
    annotated, hidden = np.flatnonzero(known_labels(holdout.training)), holdout.hidden[asked].nnz
    controls = rng.permutation(np.setdiff1d(annotated, asked))[:_CONTROLS]
    share = hidden / (hidden + holdout.training.direct.nnz)
    others = max(len(annotated) * min(share / MISSING, 1) - len(asked), 0)
    more = _cases(holdout.calls(ranker, controls)[1], others / max(len(controls), 1))
    log_odds, true, counts = map(np.concatenate, zip(cases, more, strict=True))
    return log_odds, true, counts


def _cases(calls: Calls, count: float | Array) -> Cases:
    made = calls.log_odds > -np.inf
    return (
        calls.log_odds[made].astype(float),
        calls.correct[made],
        np.broadcast_to(count, made.shape)[made].astype(float),
    )

"""Held-out cases as a task hands them over, and the losses and measures of scores on them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from typing import Self, TypeAlias

import numpy as np
import scipy

from hyperbranch.data.stored import Array
from hyperbranch.metrics.links import precisions
from hyperbranch.metrics.ranking import sampled_reciprocal_ranks
from hyperbranch.selection.comparison import Estimate

Loss: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""From the score of each case to each case's part of the loss, and to the loss's gradient."""

_TAIL_EXPONENT = 0.4


@dataclass(frozen=True, eq=False)
class Cases:
    """Candidate answers to held-out questions. The last axis of every array runs over them.

    A case is a class of a node, a label of a node, or the other end of a link. The cases may be a
    sample of all candidates, which holds every true one.
    """

    outputs: dict[str, Array]
    """By member, its (outputs, cases) scores on a logarithmic scale. Most members have one."""
    nodes: Array
    """Whose list of candidates each case is in."""
    groups: Array
    """The group of that node, from `deal`."""
    true: Array
    weights: Array
    """For how many like it a case counts when a blend is fitted and measured."""
    counts: Array
    """For how many like it a case counts in the calibration."""
    loss: Callable[["Cases"], Loss]
    """What a blend minimises: `softmax_loss`, `ranking_loss` or `logistic_loss`."""
    measure: Callable[["Cases", Array], Estimate]
    """What decides among the members and their blends. It must ignore the scale of the scores."""
    answer: int = 0
    """Which of a member's outputs is its own answer to these questions."""
    context: Array | None = None
    """(terms, cases) what else is known of a case. With it, flexible blends are tried too."""
    prepare: Callable[["Cases", Array], tuple[Array, Array | None]] = lambda _, scores: (
        scores,
        None,
    )
    """From the blended scores to what the calibration is given: the scores as they are shown, and
    any (cases, covariates) that tell how far to trust each node's."""
    hidden_per_missing: float | None = None
    """If the false cases include true ones that nobody has recorded: how many true cases were
    held out for each of those. The probability is then that of being one of those."""
    other_groups: Array | None = None
    """If a true case also stands in the list of a second node, as a link does: that one's group."""
    floor: Array | None = None
    """Log odds below which the task lets no case fall, whatever its calibration says."""
    places: Array | None = None
    """Each case's index before any were taken out, by which `prepare` may look things up."""

    def take(self, rows: Array) -> Self:
        """The cases at a mask or at indices."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        arrays = {
            field.name: value.take(rows, axis=-1)
            for field in fields(self)
            if isinstance(value := getattr(self, field.name), np.ndarray)
        }
        outputs = {name: each.take(rows, axis=1) for name, each in self.outputs.items()}
        return replace(self, **arrays, outputs=outputs)  # type: ignore[arg-type]

    def of_members(self, names: Collection[str]) -> Self:
        return replace(self, outputs={name: self.outputs[name] for name in names})

    @property
    def is_exclusive(self) -> bool:
        """Whether just one case of each node is true, so that their probabilities sum to one."""
        return self.loss is softmax_loss


def logistic_loss(cases: Cases) -> Loss:
    """The negative log-likelihood of scores that are the log odds of each case by itself."""

    def loss(scores: Array) -> tuple[Array, Array]:
        values, chances = softplus_and_slope(scores)
        values -= cases.true * scores
        return cases.weights * values, cases.weights * (chances - cases.true)

    return loss


def unrecorded_loss(cases: Cases) -> Loss:
    """The same, for scores that are the log odds of a false case being true but unrecorded.

    Held-out and unrecorded answers look alike. So where a share p of the false cases is true, the
    odds of a case having been held out are p times `hidden_per_missing` (Elkan and Noto, 2008).
    """
    assert cases.hidden_per_missing is not None
    observed, shift = logistic_loss(cases), np.log(cases.hidden_per_missing)

    def loss(scores: Array) -> tuple[Array, Array]:
        surprises, slopes = softplus_and_slope(-scores)
        values, gradient = observed(shift - surprises)
        return values, gradient * slopes

    return loss


def softmax_loss(cases: Cases) -> Loss:
    """The negative log-likelihood of each true case, under a softmax over its node's list."""
    return _listwise_loss(cases, lambda log_shares: (-log_shares, np.ones(len(log_shares))))


def ranking_loss(cases: Cases) -> Loss:
    """A smooth stand-in for the reciprocal rank of each true case among its node's false ones.

    With p the softmax of a true case against those, the loss is (1 − pᵠ)/q: Zhang and Sabuncu's
    generalised cross-entropy. Plain cross-entropy, at q = 0, spends most of its effort on cases
    far down a list, which no user sees.
    """

    def of_log_shares(log_shares: Array) -> tuple[Array, Array]:
        powers = np.exp(_TAIL_EXPONENT * log_shares)
        return (1 - powers) / _TAIL_EXPONENT, powers

    return _listwise_loss(cases, of_log_shares)


def _listwise_loss(cases: Cases, of_log_shares: Loss) -> Loss:
    """`of_log_shares` gives the loss of each true case, and how steeply it falls."""
    true, false = np.flatnonzero(cases.true), np.flatnonzero(~cases.true)
    own, others, size = cases.nodes[true], cases.nodes[false], cases.nodes.max(initial=0) + 1
    own_weights, other_weights = cases.weights[true], cases.weights[false]

    def loss(scores: Array) -> tuple[Array, Array]:
        scores = np.clip(scores, -300, 300, dtype=float)
        masses = other_weights * np.exp(scores[false])
        totals = np.bincount(others, masses, size) + 1e-200
        log_odds = scores[true] - np.log(totals[own])
        surprises, misses = softplus_and_slope(-log_odds)
        losses, slopes = of_log_shares(-surprises)
        pulls = own_weights * slopes * misses
        values, gradient = np.zeros((2, len(scores)))
        values[true], gradient[true] = own_weights * losses, -pulls
        gradient[false] = masses * (np.bincount(own, pulls, size) / totals)[others]
        return values, gradient

    return loss


def softplus_and_slope(values: Array) -> tuple[Array, Array]:
    """log(1 + exp(x)), and its derivative, which is the logistic function.

    NumPy vectorises `log` on every processor, and `log1p` and `logaddexp` on few.
    """
    small = np.exp(-np.abs(values))
    sums = 1 + small
    lost = small - (sums - 1)  # in rounding the sum
    return np.log(sums) + lost / sums + np.maximum(values, 0), np.maximum(small, values > 0) / sums


def log_likelihood(cases: Cases, scores: Array) -> Estimate:
    """The true cases' listwise loss at the best temperature, negated.

    On few nodes it tells blends apart that accuracy or the reciprocal rank cannot.
    """
    loss, spread = cases.loss(cases), max(float(scores.std()), 1e-9)
    best = scipy.optimize.minimize_scalar(
        lambda factor: loss(factor / spread * scores)[0].sum() + factor**2 / 2,
        bounds=(0, 20),
        options={"xatol": 0.05},
    )
    return Estimate.of_mean(
        -loss(best.x / spread * scores)[0][cases.true], cases.groups[cases.true]
    )


def reciprocal_rank(cases: Cases, scores: Array) -> Estimate:
    """The mean, over the true cases, of one over their rank among their node's false cases."""
    values = sampled_reciprocal_ranks(scores, cases.true, cases.nodes, cases.weights)
    return Estimate.of_mean(values, cases.groups[cases.true], cases.weights[cases.true])


def average_precision(cases: Cases, scores: Array) -> Estimate:
    """Of one ranking of all the cases."""
    values = precisions(cases.true, scores, cases.weights)
    return Estimate.of_mean(values, cases.groups[cases.true], cases.weights[cases.true])

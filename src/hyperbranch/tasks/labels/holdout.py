"""The hidden annotations that compare, blend and calibrate methods for labels."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.metrics.calibration import joined_reliability
from hyperbranch.models.base import LabelModel
from hyperbranch.runtime.parallel import spread
from hyperbranch.selection.blend import Blend
from hyperbranch.selection.choice import FOLDS, Rule, Selection, Selector
from hyperbranch.selection.comparison import Estimate
from hyperbranch.tasks.labels.hidden import HiddenAnnotations, Kind
from hyperbranch.tasks.labels.measures import label_ap
from hyperbranch.tasks.labels.pairs import LabelPairs
from hyperbranch.tasks.labels.scoring import ANNOTATED, UNANNOTATED, LabelScorer, Questions
from hyperbranch.tasks.plan import Plan
from hyperbranch.tasks.task import ENOUGH, MISSING_SHARE, Holdout, Judgement, Metrics

log = logging.getLogger(__name__)

DEGENERATE = (
    "Every annotated node has the same labels, so any method finds them all and no score means "
    "anything. To rank more nodes like these, use expand."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelHoldout(Holdout[LabelProblem, LabelModel]):
    hidden: HiddenAnnotations
    """All that is hidden. It all teaches the blends."""
    scoring: csr_array
    """(nodes, labels) the hidden annotations that are scored, and that calibrate."""
    choosing: csr_array
    """The other hidden annotations."""
    aside: Array
    """(nodes,) whether a node was set aside for choosing, so that nothing of it is scored."""
    stands_in: Array
    """(nodes,) whether a node lost all its annotations on purpose, and not by the split itself."""
    node_weights: Array
    """(nodes,) what each counts for in a calibration, given that the stand-ins were taken out."""
    group_sizes: csr_array
    """(nodes, labels) the size of the group in which an annotation was hidden, if it was."""
    negated: csr_array
    """The measured negatives, which training lacks."""
    share: float
    """How many annotations the split itself takes for each one that it leaves."""

    def merit(self, model: LabelModel) -> Estimate:
        scorer, parts = LabelScorer(self.training, {"model": model}), []
        for questions, kind in zip((ANNOTATED, UNANNOTATED), self.hidden.kinds, strict=True):
            if len(nodes := np.intersect1d(kind.gaining.nodes, self.choosing.nonzero()[0])):
                pairs = LabelPairs.sample(scorer, self.hidden, nodes)
                first, *_ = _metrics(questions, pairs, pairs.heads["model"], self.choosing).values()
                assert isinstance(first, Estimate)
                parts.append(first)
        return Estimate.joined(parts)

    def judge(self, models: Sequence[Mapping[str, LabelModel]], plan: Plan) -> Judgement:
        """Nodes with annotations and nodes without each get their own rules."""
        scorer, hidden = LabelScorer(self.training, models[0]), self.hidden
        selections: dict[str, Selection] = {}
        metrics: Metrics = {}
        alone: dict[str, Metrics] = {name: {} for name in models[0]}
        kinds = dict(zip((ANNOTATED, UNANNOTATED), hidden.kinds, strict=True))

        def select(_: None, questions: Questions) -> tuple[LabelPairs, Sequence[Selection]]:
            nodes = np.concatenate([sample.nodes for sample in kinds[questions]])
            pairs = LabelPairs.sample(scorer, hidden, nodes)
            if not len(pairs.nodes):
                return pairs, ()
            return pairs, self._select(questions, kinds[questions], pairs, plan)

        # That no annotated node gains a label, as where each has one, calibrates such nodes too.
        asked = [ANNOTATED] if hidden.direct.nnz else []
        if kinds[UNANNOTATED].gaining.size:
            asked.append(UNANNOTATED)
        for questions, (pairs, found) in zip(asked, spread(select, None, asked), strict=True):
            selections |= dict(zip(questions, found, strict=False))
            if found and self.size and questions.measure in self.measures:
                metrics |= _metrics(questions, pairs, [each.scores for each in found], self.scoring)
                for name, heads in pairs.heads.items():
                    alone[name] |= _metrics(questions, pairs, heads, self.scoring)

        rules = _completed({q: each.rule for q, each in selections.items()}, scorer, plan)
        constants: dict[str, Any] = {"unused_probability": _unused_rate(hidden), "label_ap": None}
        if hidden.is_degenerate:
            log.warning(DEGENERATE)
        elif rules[ANNOTATED.applies].calibration is None:
            log.warning("Too few annotations to hold any out, so probability stays empty.")
        else:
            if self.size < ENOUGH:
                log.warning("Few annotations could be held out, so probability is a rough guess.")
            folds = [
                _completed(
                    {q: each.without_fold[fold] for q, each in selections.items()}, scorer, plan
                )
                for fold in range(FOLDS)
            ]
            constants["label_ap"], constants["tested_labels"] = label_ap(
                [replace(scorer, rules=each) for each in folds], hidden
            )
        applies = [
            s for q, s in selections.items() if q in (ANNOTATED.applies, UNANNOTATED.applies)
        ]
        reliability = joined_reliability([each.reliability for each in applies])
        return Judgement(rules, _in_words(rules), constants, metrics, alone, reliability)

    def _select(
        self, questions: Questions, kind: Kind, pairs: LabelPairs, plan: Plan
    ) -> tuple[Selection, Selection]:
        """For the very label that is missing, and for the labels that apply."""
        weights = plan.weights
        if weights is None and len(kind.gaining.nodes) < ENOUGH:
            weights = _even_weights(pairs.scorer, plan)
        exact_blend, applies_blend = (weights and Blend.sum_of(weights, head, 2) for head in (0, 1))

        counts = self._counts(kind, pairs)
        if questions is ANNOTATED:
            per_missing, for_applies = self._hidden_per_missing, counts
        else:
            per_missing, (counts, for_applies) = None, self._of_unannotated(kind, pairs, counts)
        applies = pairs.applies_cases(for_applies, by_node=questions is UNANNOTATED)
        applies = replace(applies.of_members(plan.candidates), hidden_per_missing=per_missing)
        selector = Selector(applies, applies_blend or None)

        exact = pairs.exact_cases(counts, selector.scores)
        # A group is one observation, or else a flexible blend would learn its label by heart.
        sizes = np.maximum(self.group_sizes[pairs.nodes, pairs.labels], 1)
        exact = replace(exact, weights=exact.weights / sizes, hidden_per_missing=per_missing)
        first = Selector(exact.of_members(plan.candidates), exact_blend or None).select()
        floor = pairs.raise_parents(first.log_odds) if first.rule.calibration else None
        return first, selector.select(floor=floor)

    @property
    def _hidden_per_missing(self) -> float | None:
        """None for the newest annotations: they are all that came, so no others are missing."""
        return None if self.hidden.are_later else self.share / MISSING_SHARE

    def _counts(self, kind: Kind, pairs: LabelPairs) -> Array:
        """For how many nodes each pair's node counts in a calibration. What chose does not."""
        taxonomy = self.training.taxonomy
        chose = pairs.applies & ~pairs.among(taxonomy.close(self.scoring))
        counts = np.where(pairs.gains, kind.gaining.weight, kind.controls.weight)
        # `predict` never offers a measured negative. One counts as often as it would be hidden.
        counts *= np.where(pairs.among(self.negated @ taxonomy.ancestors.T), self.share, 1)
        return counts * self.node_weights[pairs.nodes] * ~(chose | self.aside[pairs.nodes])

    def _of_unannotated(self, kind: Kind, pairs: LabelPairs, counts: Array) -> tuple[Array, Array]:
        """The counts for `exact_probability`, and for `probability`, which assumes a gain.

        The nodes that the split emptied take the place of as many unannotated nodes, whose labels
        are missing. If annotations go missing one by one, a stand-in counts only by the chance that
        it would lose them all. Otherwise a node that nobody has studied may well lack a whole set.
        A few emptied nodes cannot show which scores come true, so stand-ins share their count.
        """
        sizes, stands_in = np.diff(self.hidden.direct.indptr), self.stands_in[pairs.nodes]
        for_applies = counts * pairs.gains
        if self.training.hidden_singly:
            surplus = (sizes[pairs.nodes] - sizes[kind.gaining.nodes].min()).clip(0, 20)
            for_applies = for_applies * np.where(stands_in, min(self.share, 1) ** surplus, 1)
        emptied = kind.gaining.size - int(np.count_nonzero(self.stands_in))
        if (per_missing := self._hidden_per_missing) is not None:
            staying = max(1 - emptied / per_missing / max(kind.controls.size, 1), 0)
            counts = counts * np.where(pairs.gains, 1 / per_missing, staying)
        if emptied >= ENOUGH:
            return counts * ~stands_in, for_applies
        lost = sizes[kind.gaining.nodes]
        share = max(lost @ ~self.stands_in[kind.gaining.nodes], 1) / lost.sum()
        return counts * np.where(pairs.gains, share, 1), for_applies


def _metrics(
    questions: Questions, pairs: LabelPairs, heads: Sequence[Array] | Array, annotations: csr_array
) -> Metrics:
    if questions is ANNOTATED:
        return pairs.rank_metrics(heads[0], annotations)
    return {"fmax": pairs.fmax(heads[1], annotations)}


def _even_weights(scorer: LabelScorer, plan: Plan) -> dict[str, float]:
    """Where too few nodes of a kind are held out to compare on, all methods count alike. One that
    does not read the network would give every unannotated node the same labels."""
    readers = [name for name in plan.candidates if scorer.models[name].reads_network]
    return dict.fromkeys(readers or plan.candidates, 1.0)


def _completed(rules: dict[str, Rule], scorer: LabelScorer, plan: Plan) -> dict[str, Rule]:
    """A kind of node of which none was held out borrows the other kind's calibration."""
    even, completed = plan.weights or _even_weights(scorer, plan), {}
    for own, other in (ANNOTATED, UNANNOTATED), (UNANNOTATED, ANNOTATED):
        for head, (question, like) in enumerate(zip(own, other, strict=True)):
            rule = rules.get(question) or Rule(Blend.sum_of(even, head, 2))
            if rule.calibration is None and like in rules:
                rule = replace(rules[like], blend=rule.blend)
            completed[question] = rule
    return completed


def _unused_rate(hidden: HiddenAnnotations) -> float:
    """How often a node gained a given label that no node had, with a prior of 1 in 100."""
    training = hidden.training
    unused = np.bincount(training.closure.indices, minlength=training.taxonomy.n_labels) == 0
    pairs = np.count_nonzero(np.diff(hidden.direct.indptr)) * np.count_nonzero(unused)
    return float(min((hidden.closure[:, unused].nnz + 0.1) / (pairs + 10), 0.01))


def _in_words(rules: Mapping[str, Rule]) -> str:
    """The blends behind the two measures: the order of a node's labels, and what applies."""
    first, second = str(rules[ANNOTATED.exact].blend), str(rules[UNANNOTATED.applies].blend)
    if first == second:
        return first
    return f"{first} for nodes with annotations, and {second} for those without"

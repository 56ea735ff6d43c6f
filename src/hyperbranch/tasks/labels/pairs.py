"""A sample of the held-out nodes' candidate labels, as cases for `selection` and for scores.

The members score each node once. The sample keeps every hidden label, and the others with a chance
that falls with their best rank under any member. Each stands for as many as were passed over, so
ranks near the top are exact, and lower ones are estimates.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.stored import Array
from hyperbranch.metrics.labels import SHORTLIST, f_measure
from hyperbranch.metrics.ranking import sampled_reciprocal_ranks, top_k
from hyperbranch.runtime.compiled import kernel
from hyperbranch.selection.calibration import logistic_likelihood
from hyperbranch.selection.cases import (
    Cases,
    average_precision,
    log_likelihood,
    logistic_loss,
    ranking_loss,
)
from hyperbranch.selection.comparison import Estimate
from hyperbranch.tasks.labels.hidden import HiddenAnnotations
from hyperbranch.tasks.labels.scoring import LabelScorer, node_covariates
from hyperbranch.tasks.task import Metrics

_CERTAIN, _RANKED, _DRAWN = 12, 80, 25
"""A head's first so many labels are all kept, and its next, up to the second number, with a
falling chance. About the third number are drawn from all labels."""
_THRESHOLDS = 200


@dataclass(frozen=True, eq=False)
class LabelPairs:
    """Node–label pairs, sorted by node and then by label."""

    scorer: LabelScorer
    hidden: HiddenAnnotations
    nodes: Array
    labels: Array
    weights: Array
    """For how many of its node's labels a pair stands."""
    heads: dict[str, Array]
    """By member, (2, pairs)."""
    context: Array

    @classmethod
    def sample(cls, scorer: LabelScorer, hidden: HiddenAnnotations, nodes: Array) -> Self:
        labels, names = scorer.columns.labels, list(scorer.models)
        by_rank = np.minimum(_CERTAIN / np.arange(1, _RANKED + 1, dtype=np.float32), 1)

        def of_block(block: Array) -> tuple[Array, ...]:
            rng = np.random.default_rng([hidden.seed or 0, block[0]])
            barred = scorer.excluded(block) | scorer.unused
            heads = [head for pair in scorer.heads(block, names).values() for head in pair]
            chances = np.full(barred.shape, min(_DRAWN / len(labels), 1), np.float32)
            rows = np.arange(len(block))[:, None]
            for head in heads:
                best = top_k(np.where(barred, -np.inf, head), _RANKED)
                chances[rows, best] = np.maximum(chances[rows, best], by_rank[: best.shape[1]])
            chances[hidden.closure[block][:, labels].nonzero()] = 1
            at = np.nonzero((rng.random(chances.shape, np.float32) < chances) & ~barred)
            values = np.array([each[at] for each in (*heads, *scorer.context(block))], np.float32)
            return block[at[0]], labels[at[1]], 1 / chances[at].astype(float), values

        parts = scorer.map_blocks(of_block, np.sort(nodes))
        *facts, values = map(np.hstack, zip(*parts, strict=True))
        heads_of = {name: values[2 * at : 2 * at + 2] for at, name in enumerate(names)}
        return cls(scorer, hidden, facts[0], facts[1], facts[2], heads_of, values[2 * len(names) :])

    def among(self, annotations: csr_array) -> Array:
        """(pairs,) whether each is in a (nodes, labels) matrix."""
        return annotations[self.nodes, self.labels] > 0 if len(self.nodes) else np.empty(0, bool)

    def applies_cases(self, counts: Array, *, by_node: bool) -> Cases:
        """A pair is true if the label applies. `by_node` weighs nodes alike, as Fmax does."""
        true, weights = self.applies, self.weights * self.gains
        if by_node:
            weights = weights / np.maximum(np.bincount(self.nodes, true), 1)[self.nodes]
        return Cases(
            outputs=self.heads,
            nodes=self.nodes,
            groups=self.hidden.groups[self.nodes],
            true=true,
            weights=weights,
            counts=counts * self.weights,
            loss=logistic_loss,
            measure=logistic_likelihood if by_node else average_precision,
            answer=1,
            context=self.context,
            prepare=partial(self._as_applies, not by_node),
        )

    def exact_cases(self, counts: Array, log_odds: Array) -> Cases:
        """A pair is true if that very label is hidden. `log_odds` say whether it applies."""
        cases, true = self.applies_cases(counts, by_node=False), self.among(self.hidden.direct)
        return replace(
            cases,
            true=true,
            weights=cases.weights * (true | ~cases.true),  # a true label's ancestors are not wrong
            loss=ranking_loss,
            measure=log_likelihood,
            answer=0,
            prepare=partial(self._as_exact, log_odds),
        )

    def rank_metrics(self, scores: Array, annotations: csr_array) -> Metrics:
        """MRR and hits@10 of some hidden annotations. One that no member can give counts as 0."""
        true = self.among(annotations)
        kept = true | ~self.applies
        found = sampled_reciprocal_ranks(
            *(a[kept] for a in (scores, true, self.nodes, self.weights))
        )
        nodes, size = np.unique(self.nodes), annotations.shape[0]
        sizes = np.diff(annotations.indptr)[nodes]

        def mean(values: Array) -> Estimate:
            sums = np.bincount(self.nodes[true], values, size)[nodes]
            return Estimate.of_mean(sums / np.maximum(sizes, 1), self.hidden.groups[nodes], sizes)

        return {"mrr": mean(found * (found >= 1 / SHORTLIST)), "hits@10": mean(found >= 0.1).value}

    def fmax(self, log_odds: Array, annotations: csr_array) -> Estimate:
        """CAFA's Fmax on the nodes that have any of these hidden annotations."""
        kept = np.flatnonzero(np.diff(annotations.indptr)[self.nodes])
        nodes, true = np.unique(self.nodes[kept]), self.applies[kept]
        log_odds = self.raise_parents(log_odds[kept], kept)
        if not true.any():
            return Estimate.of(lambda _: 0.0, self.hidden.groups[nodes])
        cuts = np.quantile(log_odds[true], np.linspace(0, 1, _THRESHOLDS), method="lower")
        steps = _THRESHOLDS - np.searchsorted(cuts, log_odds, side="right")
        cells = np.searchsorted(nodes, self.nodes[kept]) * (_THRESHOLDS + 1) + steps
        hits, calls = (
            np.bincount(cells, each, len(nodes) * (_THRESHOLDS + 1))
            .reshape(len(nodes), -1)[:, :-1]
            .cumsum(1)
            for each in (true, self.weights[kept])
        )
        sizes = self.hidden.closure[nodes] @ ~self.hidden.training.taxonomy.is_root
        return Estimate.of(
            lambda some: f_measure(hits[some], calls[some], sizes[some]), self.hidden.groups[nodes]
        )

    @cached_property
    def applies(self) -> Array:
        """(pairs,) whether a hidden annotation implies the pair."""
        return self.among(self.hidden.closure)

    @property
    def gains(self) -> Array:
        """(pairs,) whether the node has a hidden annotation. Only such nodes teach a blend."""
        return np.diff(self.hidden.direct.indptr)[self.nodes] > 0

    def raise_parents(self, scores: Array, rows: Array | None = None) -> Array:
        """Of all pairs or of some, the greatest score over itself and the likely labels below."""
        at, ancestors = (
            slice(None) if rows is None else rows,
            self.hidden.training.taxonomy.ancestors,
        )
        passed_up = np.where(self.weights[at] <= _RANKED / _CERTAIN, scores, -np.inf)
        pairs, lineages = (self.nodes[at], self.labels[at]), (ancestors.indptr, ancestors.indices)
        return np.maximum(scores, _best_below(*pairs, passed_up.astype(float), *lineages))

    def _as_applies(
        self, with_counts: bool, cases: Cases, scores: Array
    ) -> tuple[Array, Array | None]:
        """What `LabelScorer` gives the calibration of `probability`."""
        counts = self.scorer.log_counts(cases.nodes) if with_counts else None
        return self.raise_parents(scores, cases.places), counts

    def _as_exact(self, log_odds: Array, cases: Cases, scores: Array) -> tuple[Array, Array]:
        """What it gives that of `exact_probability`, from the sampled labels of each node."""
        starts = np.flatnonzero(np.diff(cases.nodes, prepend=-1))
        rows = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(scores)))
        places = np.arange(len(scores)) - starts[rows]
        blocks = np.full((2, len(starts), places.max(initial=0) + 1), -np.inf, np.float32)
        blocks[:, rows, places] = scores, log_odds[cases.places]
        counts = self.scorer.log_counts(cases.nodes[starts])
        return scores, node_covariates(blocks[0], blocks[1], counts)[rows]


@kernel()
def _best_below(nodes: Array, labels: Array, scores: Array, starts: Array, above: Array) -> Array:
    """For each pair, the best score of its node's pairs that have its label among those `above`."""
    found, best, owner = scores.copy(), np.empty(len(starts)), np.full(len(starts), -1)
    first = 0
    for pair, node in enumerate(nodes):
        if scores[pair] > -np.inf:
            for label in above[starts[labels[pair]] : starts[labels[pair] + 1]]:
                if owner[label] != node or scores[pair] > best[label]:
                    owner[label], best[label] = node, scores[pair]
        if pair + 1 == len(nodes) or nodes[pair + 1] != node:
            for each in range(first, pair + 1):
                if owner[labels[each]] == node:
                    found[each] = best[labels[each]]
            first = pair + 1
    return found

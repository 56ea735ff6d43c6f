"""The scores and probabilities of all labels, for a block of nodes at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit, logit, logsumexp

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.metrics.ranking import top_k
from hyperbranch.models.base import LabelModel
from hyperbranch.models.columns import Columns, blocks
from hyperbranch.models.heads import Heads, covered_labels, log_heads
from hyperbranch.models.labels.frequency import known_labels
from hyperbranch.runtime.parallel import spread
from hyperbranch.runtime.progress import track
from hyperbranch.selection.choice import Rule
from hyperbranch.tasks.fitted import Fitted

FittedLabels: TypeAlias = Fitted[LabelProblem, LabelModel]

_BEST_FOR_OFFSET = 50
"""Part of the file format: saved offsets were fitted for so many of a node's best labels."""
_ROUNDING = 1e-6
_BLOCKS_AHEAD = 64
"""No more results than this wait for a caller that is slower than the threads."""


class Questions(NamedTuple):
    """The names of the two rules for one kind of node."""

    exact: str
    """It gives `score` and `exact_probability`."""
    applies: str
    """It gives `probability`."""

    @property
    def measure(self) -> str:
        return "mrr" if self is ANNOTATED else "fmax"


ANNOTATED = Questions("annotated nodes (exact_probability)", "annotated nodes (probability)")
UNANNOTATED = Questions("unannotated nodes (exact_probability)", "unannotated nodes (probability)")


@dataclass(frozen=True, eq=False)
class LabelScorer:
    problem: LabelProblem
    models: Mapping[str, LabelModel]
    rules: Mapping[str, Rule] = field(default_factory=dict)
    unused_probability: float | None = 0.0
    """The greatest probability of a label that no node has. With one, such labels rank last."""
    besides: Array | None = None
    """Labels to score as well, although no model has seen them on a node."""

    @classmethod
    def of(
        cls, fitted: FittedLabels, problem: LabelProblem | None = None, besides: Array | None = None
    ) -> Self:
        """The scorer of a fit, for its own problem or for one with new nodes."""
        unused = fitted.constants["unused_probability"]
        return cls(problem or fitted.problem, fitted.predictors, fitted.rules, unused, besides)

    @cached_property
    def columns(self) -> Columns:
        parts = [covered_labels(model, self.problem) for model in self.models.values()]
        if self.besides is not None:
            parts.append(self.problem.taxonomy.ancestors[self.besides].indices)
        return Columns(self.problem.taxonomy, np.unique(np.concatenate(parts)))

    @cached_property
    def label_sizes(self) -> Array:
        """(all labels,) the number of nodes that have each, closed."""
        return np.bincount(self.problem.closure.indices, minlength=self.problem.taxonomy.n_labels)

    @cached_property
    def unused(self) -> Array:
        """(columns,) whether no node has the label."""
        return self.label_sizes[self.columns.labels] == 0

    @cached_property
    def greatest_log_odds(self) -> Array:
        """(columns,) only a label that no node has is capped."""
        cap = 1.0 if self.unused_probability is None else self.unused_probability
        return np.where(self.unused, logit(cap), np.inf)

    def blocks(self, nodes: Array) -> Iterator["Block"]:
        return map(self.block, track(list(blocks(nodes, len(self.columns.labels))), "Scoring"))

    def map_blocks(self, function: Callable[[Array], Any], nodes: Array) -> Iterator[Any]:
        """A function of each block of the nodes, in order. Its results should be small.

        The first block goes alone, as the members import and solve what they need for it.
        """
        parts = list(blocks(nodes, len(self.columns.labels)))

        def results() -> Iterator[Any]:
            yield from map(function, parts[:1])
            for start in range(1, len(parts), _BLOCKS_AHEAD):
                some = parts[start : start + _BLOCKS_AHEAD]
                yield from spread(lambda _, part: function(part), None, some)

        return track(results(), "Scoring", len(parts))

    def block(self, nodes: Array) -> "Block":
        (scores, applies), excluded = self.raw_scores(nodes), self.excluded(nodes)
        if self.unused_probability is not None and self.unused.any():
            for values in scores, applies:
                values[:, self.unused] = values[:, ~self.unused].min(axis=1, keepdims=True) - 1
        # Denied labels were hidden from the calibration, so they count in the covariates here too.
        known = self._known(nodes)
        scores[known] = applies[known] = -np.inf
        exact, counts = np.full(scores.shape, np.nan), self.log_counts(nodes)
        covariates = node_covariates(scores[:, ~self.unused], applies[:, ~self.unused], counts)
        scores[excluded] = applies[excluded] = -np.inf
        for rows, questions in self.by_kind(nodes):
            of_exact, of_applies = (self.rules[question].calibration for question in questions)
            if of_exact is not None:
                exact[rows] = of_exact.log_odds(scores[rows], covariates[rows, None])
            if of_applies is not None:
                # A label applies if it is recorded, so it is at least that likely to apply.
                least = np.where(excluded[rows], -np.inf, exact[rows])
                least += _ROUNDING * (1 + np.abs(least.clip(-1e9)))
                applies[rows] = np.fmax(
                    of_applies.log_odds(applies[rows], counts[rows, None]), least
                )
        applies = self.columns.raise_parents(applies)
        applies[excluded] = -np.inf
        return Block(self, nodes, scores, applies, exact)

    def raw_scores(self, nodes: Array) -> Heads:
        """The two blends' (nodes, columns) scores, also for the labels that a node has."""
        found = np.empty((2, len(nodes), len(self.columns.labels)), np.float32)
        for rows, questions in self.by_kind(nodes):
            blends = [self.rules[question].blend for question in questions]
            heads = self.heads(nodes[rows], {name for blend in blends for name in blend.members})
            context = self.context(nodes[rows]) if any(b.reads_context for b in blends) else None
            found[:, rows] = [blend(heads, context) for blend in blends]
        return Heads(*found)

    def by_kind(self, nodes: Array) -> Iterator[tuple[Array, Questions]]:
        """A mask of the annotated nodes and one of the others, where there are any."""
        annotated = known_labels(self.problem)[nodes] > 0
        for rows, questions in (annotated, ANNOTATED), (~annotated, UNANNOTATED):
            if rows.any():
                yield rows, questions

    def heads(self, nodes: Array, members: Collection[str]) -> dict[str, Heads]:
        problem, columns = self.problem, self.columns
        return {name: log_heads(self.models[name], problem, nodes, columns) for name in members}

    def excluded(self, nodes: Array) -> Array:
        """(nodes, columns) known labels, denied labels with their descendants, and roots."""
        return self._known(nodes) | (
            (self.problem.negated[nodes] @ self._descendants).toarray() > 0
        )

    def _known(self, nodes: Array) -> Array:
        """(nodes, columns) known labels, and roots."""
        known = self.problem.closure[nodes][:, self.columns.labels].toarray() > 0
        return known | self.problem.taxonomy.is_root[self.columns.labels]

    def log_counts(self, nodes: Array) -> Array:
        """(nodes, 2) the logarithms of one more than a node's annotations, and than its degree."""
        counts = known_labels(self.problem)[nodes], self.problem.graph.degrees[nodes]
        return np.log1p(counts, dtype=np.float32).T

    def context(self, nodes: Array) -> list[Array]:
        """The share of the label's parents that the node has, whether the label refines one of the
        node's annotations, and the node's two counts."""
        parents = (self.problem.closure[nodes] @ self._parent_shares).toarray()
        refines = (self.problem.direct[nodes] @ self._descendants).sign().toarray()
        counts = (
            np.broadcast_to(each[:, None], parents.shape) for each in self.log_counts(nodes).T
        )
        return [parents, refines, *counts]

    @cached_property
    def _descendants(self) -> csr_array:
        """(all labels, columns), with each label among its own."""
        return csr_array(self.problem.taxonomy.ancestors[self.columns.labels].T)

    @cached_property
    def _parent_shares(self) -> csr_array:
        """(all labels, columns) one over the number of the column's parents, for each parent."""
        labels, (children, parents) = self.columns.labels, self.columns.edges.T
        shares = 1 / np.bincount(children)[children].astype(np.float32)
        return csr_array((shares, (labels[parents], children)), self._descendants.shape)


def node_covariates(scores: Array, applies: Array, log_counts: Array) -> Array:
    """(nodes, 5) what puts the scores of different nodes on one scale.

    Scores only order a node's labels. The other blend tells whether its best ones are any good, by
    their mean chance to apply under the softmax of the scores, and by its maximum.
    """
    best = top_k(scores, _BEST_FOR_OFFSET)
    scores, of_best = (np.take_along_axis(each, best, 1) for each in (scores, applies))
    totals = logsumexp(scores, axis=1)
    with np.errstate(invalid="ignore"):  # a node may have no label left to suggest
        means = logsumexp(scores + log_expit(of_best), axis=1) - totals
    found = np.column_stack([totals, means, applies.max(axis=1), log_counts])
    return np.where(np.isfinite(found), found, 0).astype(float)


@dataclass(frozen=True, eq=False)
class Block:
    scorer: LabelScorer
    nodes: Array
    scores: Array
    """(nodes, columns), and −∞ for a label that is never suggested."""
    log_odds: Array
    """Likewise, of `probability`, and never below a child's. Without a calibration, only their
    order means anything."""
    exact_log_odds: Array
    """Of `exact_probability`, or NaN."""

    @property
    def is_calibrated(self) -> bool:
        return self.scorer.rules[ANNOTATED.applies].calibration is not None

    def probabilities(self, rows: Array, columns: Array) -> Array:
        """For these cells, of labels that may be suggested. NaN without a calibration."""
        if not self.is_calibrated:
            return np.full(len(rows), np.nan)
        return self._capped(self.log_odds[rows, columns], columns)

    def exact_probabilities(self, rows: Array, columns: Array) -> Array:
        return self._capped(self.exact_log_odds[rows, columns], columns)

    def _capped(self, log_odds: Array, columns: Array) -> Array:
        return expit(np.minimum(log_odds, self.scorer.greatest_log_odds[columns]))

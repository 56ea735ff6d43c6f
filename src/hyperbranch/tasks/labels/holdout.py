"""Hidden annotations, and how well a ranker finds them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.splits import without_annotations
from hyperbranch.data.stored import Array
from hyperbranch.data.summary import counted
from hyperbranch.errors import InputError
from hyperbranch.metrics.labels import SHORTLIST, fmax, hidden_ranks, rank_metrics
from hyperbranch.metrics.ranking import top_k
from hyperbranch.models.baselines.labels.frequency import known_labels
from hyperbranch.tasks.labels.ranking import LabelRanker


class Calls(NamedTuple):
    """(nodes, calls) each node's likeliest labels. The log odds are −∞ where it has no more."""

    log_odds: Array
    correct: Array


class Outcome(NamedTuple):
    ranks: Array
    """Of the hidden annotations of nodes that kept some."""
    annotated: Calls
    bare: Calls


@dataclass(frozen=True, eq=False)
class LabelHoldout:
    training: LabelProblem
    hidden: csr_array
    """(nodes, labels) without roots, and without what the training annotations imply."""

    @classmethod
    def of(cls, problem: LabelProblem, hidden: csr_array) -> Self:
        training = without_annotations(problem, hidden)
        if not training.direct.nnz:
            raise InputError("every annotation is held out, so none is left to learn from")
        new = csr_array((hidden > training.closure).multiply(~problem.taxonomy.is_root), dtype="f")
        new.eliminate_zeros()
        return cls(training, new)

    @cached_property
    def closure(self) -> csr_array:
        return self.training.taxonomy.close(self.hidden)

    @cached_property
    def groups(self) -> tuple[Array, Array]:
        """The nodes with hidden annotations that kept some, and those that kept none."""
        asked, known = np.diff(self.hidden.indptr) > 0, known_labels(self.training) > 0
        return np.flatnonzero(asked & known), np.flatnonzero(asked & ~known)

    @cached_property
    def say(self) -> Array:
        """(nodes,) each one's weight in learning probabilities.

        A node without annotations is more like the least annotated nodes than like the best
        studied, so a node that stands in for one counts inversely to the number that it lost.
        """
        say, bare = np.ones(self.hidden.shape[0]), self.groups[1]
        inverse = 1 / np.diff(self.hidden.indptr)[bare]
        say[bare] = inverse * len(bare) / inverse.sum()
        return say

    @property
    def description(self) -> str:
        annotated, bare = self.groups
        parts = [
            counted(self.hidden[annotated].nnz, "hidden annotation") + " (mrr, hits@10)",
            counted(len(bare), "node") + " with all annotations hidden (fmax)",
        ]
        return " and ".join(
            part for part, nodes in zip(parts, self.groups, strict=True) if len(nodes)
        )

    def examine(self, ranker: LabelRanker) -> Outcome:
        ranks, annotated = self.calls(ranker, self.groups[0])
        return Outcome(ranks, annotated, self.calls(ranker, self.groups[1])[1])

    def metrics(self, ranker: LabelRanker, outcome: Outcome | None = None) -> dict[str, float]:
        ranks, _, (log_odds, correct) = outcome or self.examine(ranker)
        metrics, bare = rank_metrics(ranks) if len(ranks) else {}, self.groups[1]
        if len(bare):
            made = log_odds > -np.inf
            chances = ranker.probabilities(bare, np.where(made, log_odds, 0))
            if np.isnan(chances).any():  # without a calibration, only their order counts
                chances = np.searchsorted(np.sort(log_odds, axis=None), log_odds) / log_odds.size
            sizes = self.closure[bare] @ ~self.training.taxonomy.is_root
            metrics["fmax"] = fmax(chances * made, correct & made, sizes)
        return metrics

    def calls(self, ranker: LabelRanker, nodes: Array) -> tuple[Array, Calls]:
        """The ranks of these nodes' hidden annotations, and their likeliest labels."""
        labels = ranker.columns.labels
        ranks, width = [np.empty(0)], min(SHORTLIST, len(labels))
        calls = [(np.empty((0, width), np.float32), np.empty((0, width), bool))]
        for part in ranker.blocks(nodes):
            scores, log_odds = ranker.block(part)
            hidden, implied = self.hidden[part], self.closure[part][:, labels]
            ranks.append(hidden_ranks(scores, hidden[:, labels], implied))
            ranks.append(np.full(hidden.nnz - len(ranks[-1]), np.inf))  # labels that no model saw
            at = np.arange(len(part))[:, None], top_k(log_odds, SHORTLIST)
            calls.append((log_odds[at], implied.toarray()[at] > 0))
        return np.concatenate(ranks), Calls(*map(np.concatenate, zip(*calls, strict=True)))

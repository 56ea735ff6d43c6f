"""Annotations that are hidden from a problem, and the ways to choose them."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.leaks import with_hints_before, without_annotations
from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.splits import (
    annotations_since,
    grouped_annotations,
    scattered_annotations,
    stand_ins,
)
from hyperbranch.data.stored import Array
from hyperbranch.errors import InputError
from hyperbranch.models.labels.frequency import known_labels
from hyperbranch.selection.comparison import deal

_MOST_GAINING, _MOST_CONTROLS = 2_000, 1_000


class Sample(NamedTuple):
    """Some nodes of one kind, which are scored in place of all `size` of them."""

    nodes: Array
    size: int

    @property
    def weight(self) -> float:
        return self.size / max(len(self.nodes), 1)


class Kind(NamedTuple):
    """The nodes that have annotations in training, or those that have none."""

    gaining: Sample
    """Those with a hidden annotation."""
    controls: Sample
    """The others."""


class Draw(NamedTuple):
    """Annotations to hide, as (nodes, labels) matrices."""

    split: csr_array
    """Those that the split itself takes: ones, or else the numbers of their groups."""
    whole_nodes: csr_array
    """All those of the further nodes that stand in for the nodes without annotations."""

    @classmethod
    def of(
        cls, problem: LabelProblem, share: float, most_nodes: int, rng: np.random.Generator
    ) -> Self:
        """A share of the annotations, and enough nodes so that a like share of them has none."""
        if problem.hidden_singly:
            split = scattered_annotations(problem.direct, share, rng)
        else:
            split = grouped_annotations(problem, share, rng)
        nodes = min(ceil(share * np.count_nonzero(known_labels(problem))), most_nodes)
        return cls(split, stand_ins(problem, split, nodes, rng))

    @property
    def all(self) -> csr_array:
        return (self.split + self.whole_nodes).sign()

    @property
    def stands_in(self) -> Array:
        """(nodes,) whether each is a stand-in."""
        return np.diff(self.whole_nodes.indptr) > 0

    def node_weights(self, direct: csr_array) -> Array:
        """(nodes,) weights under which the stand-ins' absence leaves the rate of gains unchanged.

        Of the nodes that keep one annotation, those that lost none are the likelier stand-ins, and
        so the rest would seem to lack labels more often than they do.
        """
        kept, stays = np.diff((direct > self.split.sign()).indptr), ~self.stands_in
        gains = np.sign(np.diff(self.split.indptr))
        sizes, staying = (
            np.bincount(2 * kept + gains, each, 2 * kept.max() + 2).reshape(-1, 2)
            for each in (None, stays)
        )
        shares = np.where(sizes > 0, staying / np.maximum(sizes, 1), np.inf)[kept]
        own = shares[np.arange(len(kept)), gains]
        return np.divide(shares.min(axis=1), own, out=np.ones(len(own)), where=stays)

    @property
    def group_sizes(self) -> csr_array:
        """For each annotation of a split in groups, how many that group has."""
        sizes, numbers = self.split.copy(), self.split.data.astype(int)
        sizes.data = np.bincount(numbers)[numbers]
        return sizes


@dataclass(frozen=True, eq=False)
class HiddenAnnotations:
    training: LabelProblem
    direct: csr_array
    """(nodes, labels) without roots, and without what the training annotations imply."""
    are_later: bool = False
    """Whether these are all that was recorded next, so that a node without any gained none."""
    seed: int | None = None
    """With a seed, large groups of nodes are sampled."""
    together: Array | None = None
    """(nodes,) a number that is shared by nodes which lost a label together, and else 0."""
    scored: csr_array | None = None
    """Those that give scores, if not all do. The others choose, and hints may repeat them."""

    @classmethod
    def taken_from(
        cls, problem: LabelProblem, hidden: csr_array, scored: csr_array | None = None
    ) -> Self:
        """`scored` are those of the hidden annotations that give scores, by default all."""
        training = without_annotations(problem, hidden, hidden if scored is None else scored)
        if not training.direct.nnz:
            raise InputError("every annotation is held out, so none is left to learn from")
        return cls(training, not_implied(hidden, training), scored=scored)

    @classmethod
    def since(cls, problem: LabelProblem, date: int) -> Self:
        """The annotations of this YYYYMMDD date or later."""
        hidden = cls.taken_from(with_hints_before(problem, date), annotations_since(problem, date))
        return replace(hidden, are_later=True)

    @classmethod
    def added_by(cls, problem: LabelProblem, later: csr_array) -> Self:
        """What a later release adds. All of the problem is for training."""
        return cls(problem, not_implied(later, problem), are_later=True)

    @cached_property
    def closure(self) -> csr_array:
        return self.training.taxonomy.close(self.direct)

    @cached_property
    def kinds(self) -> tuple[Kind, Kind]:
        """The annotated nodes, and the unannotated."""
        gaining, annotated = np.diff(self.direct.indptr) > 0, known_labels(self.training) > 0
        rng = np.random.default_rng(self.seed or 0)

        def sample(members: Array, most: int) -> Sample:
            nodes = np.flatnonzero(members)
            drawn = nodes if self.seed is None else np.sort(rng.permutation(nodes)[:most])
            return Sample(drawn, len(nodes))

        first, second = (
            Kind(sample(kind & gaining, _MOST_GAINING), sample(kind & ~gaining, _MOST_CONTROLS))
            for kind in (annotated, ~annotated)
        )
        return first, second

    @cached_property
    def groups(self) -> Array:
        """(nodes,) the group of each node, for folds and for errors.

        Nodes that lost a label together share a group, or else one would give the other away.
        """
        strata = np.zeros(self.training.graph.n_nodes, int)
        for number, sample in enumerate((each for kind in self.kinds for each in kind), 1):
            strata[sample.nodes] = number
        own = -1 - np.arange(len(strata))
        units = own if self.together is None else np.where(self.together, self.together, own)
        _, firsts, places = np.unique(units, return_index=True, return_inverse=True)
        sizes = np.bincount(places).clip(max=50)  # so that the large ones are spread evenly
        return deal(strata[firsts] + 5 * sizes, np.random.default_rng(self.seed or 0))[places]

    @cached_property
    def is_degenerate(self) -> bool:
        """Whether all annotated nodes have the same labels, so that any method finds them all."""
        closure = (self.training.closure + self.closure)[:, ~self.training.taxonomy.is_root]
        sizes = np.bincount(closure.indices)
        return bool(self.direct.nnz) and sizes[sizes > 0].min() == np.count_nonzero(
            np.diff(closure.indptr)
        )


def not_implied(
    annotations: csr_array, training: LabelProblem, nodes: Array | None = None
) -> csr_array:
    """These annotations, of all nodes or of some, less roots and what training implies."""
    known = training.closure if nodes is None else training.closure[nodes]
    new = csr_array((annotations > known).multiply(~training.taxonomy.is_root), dtype=np.float32)
    new.eliminate_zeros()
    return new

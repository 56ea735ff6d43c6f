"""The measures of HIME's paper (Fan and Ma), computed over blocks of nodes.

    label search    1 − (mean rank of a node's labels)/(number of labels), averaged over nodes
    node search     the average precision of a label's ranking of nodes, averaged over labels
    child search    1 − (mean rank of a label's children)/(number of labels), averaged over parents
    hierarchical classification
                    the share of a label's path that choosing the best child gets right, from the
                    root down to the first error

scikit-learn's average precision needs all of a label's scores at once, which would be nodes ×
labels. Node search counts in two passes instead, and is tested against it.

The paper's measures count the annotations that a method was trained on, and so mostly measure
fit. Each is also given for held-out annotations, where what was known is not a candidate.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.stored import Array
from hyperbranch.data.taxonomy import Taxonomy
from hyperbranch.runtime.compiled import kernel

Scorer: TypeAlias = Callable[[Array], Array]
"""From nodes, or parent labels, to their (len, labels) scores."""

MEASURES = ("label_search", "node_search", "child_search", "hierarchical_classification")
BLOCK_CELLS = 2**22


def hime_measures(
    scores: Scorer,
    taxonomy: Taxonomy,
    training: csr_array,
    held_out: csr_array,
    *,
    child_scores: Scorer | None = None,
) -> dict[str, float]:
    """Label search, node search and hierarchical classification, from direct annotations.

    Each comes twice, the second time with the suffix `_held_out`. Child search needs
    `child_scores`. A measure is left out when there is nothing to measure it on.
    """
    known = taxonomy.close(training)
    new = csr_array((taxonomy.close(held_out) > known).astype(np.float32))
    searches = {
        "": _Search(taxonomy, training, known, csr_array(known.shape)),
        "_held_out": _Search(taxonomy, held_out, new, known),
    }
    all_nodes = np.arange(known.shape[0])
    for visit in (_Search.rank_labels, _Search.rank_nodes):
        for nodes, block in _blocks(scores, all_nodes, taxonomy.n_labels):
            for search in searches.values():
                visit(search, nodes, block)
    values = {
        name + suffix: each
        for suffix, search in searches.items()
        for name, each in search.values().items()
    }
    if child_scores is not None:
        values["child_search"] = _child_search(child_scores, taxonomy)
    return {name: float(each.mean()) for name, each in values.items() if each.size}


class _Search:
    """One set of relevant node–label pairs, ranked in two passes over the scores."""

    def __init__(
        self, taxonomy: Taxonomy, direct: csr_array, relevant: csr_array, excluded: csr_array
    ) -> None:
        self._taxonomy, self._children = taxonomy, _children(taxonomy)
        self._direct, self._relevant, self._excluded = direct, relevant, excluded
        self._starts = relevant.tocsc().indptr
        self._relevant_scores: list[Array] = []
        self._label_ranks: list[Array] = []
        self._path_shares: list[Array] = []
        self._thresholds: Array | None = None
        self._counts = np.zeros(relevant.nnz, np.int64)

    def rank_labels(self, nodes: Array, block: Array) -> None:
        """The first pass, which also notes the score of each relevant pair."""
        relevant = self._relevant[nodes]
        self._relevant_scores.append(block[relevant.tocoo().coords])
        self._label_ranks.append(_search_quality(self._candidates(nodes, block), relevant))
        rows, labels = self._direct[nodes].tocoo().coords
        depth, below_root = self._taxonomy.depth, ~self._taxonomy.is_root[labels]
        rows, labels = rows[below_root], labels[below_root]
        ancestors, children = self._taxonomy.ancestors[labels], self._children
        reached = _classify_top_down(
            block,
            rows,
            ancestors.indptr,
            ancestors.indices,
            children.indptr,
            children.indices,
            depth,
        )
        self._path_shares.append(reached / depth[labels])

    def rank_nodes(self, nodes: Array, block: Array) -> None:
        """The second pass counts the candidates between each label's relevant scores."""
        if self._thresholds is None:
            scores = np.concatenate(self._relevant_scores)
            self._thresholds = scores[np.lexsort((scores, self._relevant.indices))]
        _count_candidates(
            self._candidates(nodes, block), self._starts, self._thresholds, self._counts
        )

    def values(self) -> dict[str, Array]:
        return {
            "label_search": np.concatenate(self._label_ranks),
            "node_search": _average_precisions(self._starts, self._thresholds, self._counts),
            "hierarchical_classification": np.concatenate(self._path_shares),
        }

    def _candidates(self, nodes: Array, block: Array) -> Array:
        candidates = block.copy()
        candidates[self._excluded[nodes].tocoo().coords] = -np.inf
        return candidates


def _blocks(scores: Scorer, rows: Array, width: int) -> Iterator[tuple[Array, Array]]:
    size = max(1, BLOCK_CELLS // width)
    for start in range(0, len(rows), size):
        block = rows[start : start + size]
        yield block, np.ascontiguousarray(scores(block), np.float32)


def _children(taxonomy: Taxonomy) -> csr_array:
    child, parent = taxonomy.edges.T
    return csr_array((np.ones(len(child)), (parent, child)), shape=taxonomy.ancestors.shape)


def _child_search(child_scores: Scorer, taxonomy: Taxonomy) -> Array:
    children = _children(taxonomy)
    qualities = [np.empty(0)]
    for parents, block in _blocks(child_scores, np.unique(taxonomy.edges[:, 1]), taxonomy.n_labels):
        block[np.arange(len(parents)), parents] = -np.inf
        qualities.append(_search_quality(block, children[parents]))
    return np.concatenate(qualities)


def _search_quality(block: Array, relevant: csr_array) -> Array:
    """1 − (mean rank of the relevant columns)/(columns), for each row that has any."""
    counts = np.diff(relevant.indptr)
    totals = _total_ranks(block, relevant.indptr, relevant.indices)
    return 1 - totals[counts > 0] / counts[counts > 0] / block.shape[1]


@kernel()
def _total_ranks(block: Array, starts: Array, columns: Array) -> Array:
    """Ranks count from 1, and ties share their mean rank."""
    totals = np.zeros(len(block))
    for row in range(len(block)):
        for column in columns[starts[row] : starts[row + 1]]:
            own, twice_rank = block[row, column], 1
            for other in range(block.shape[1]):
                twice_rank += (block[row, other] > own) + (block[row, other] >= own)
            totals[row] += twice_rank / 2
    return totals


@kernel()
def _count_candidates(block: Array, starts: Array, thresholds: Array, counts: Array) -> None:
    """Count each score under the highest of its label's ascending thresholds that it reaches."""
    for label in range(block.shape[1]):
        own = thresholds[starts[label] : starts[label + 1]]
        for row in range(len(block) if len(own) else 0):
            if block[row, label] >= own[0]:
                counts[starts[label] + np.searchsorted(own, block[row, label], "right") - 1] += 1


@kernel()
def _average_precisions(starts: Array, thresholds: Array, counts: Array) -> Array:
    """For each label that has a relevant node. Equal scores are one threshold."""
    precisions = np.zeros(len(starts) - 1)
    for label in range(len(precisions)):
        first, end = starts[label], starts[label + 1]
        retrieved, counted = 0, end
        for at in range(end - 1, first - 1, -1):
            retrieved += counts[at]
            if at == first or thresholds[at - 1] < thresholds[at]:
                precisions[label] += (counted - at) / (end - first) * (end - at) / retrieved
                counted = at
    return precisions[starts[1:] > starts[:-1]]


@kernel()
def _classify_top_down(
    block: Array,
    rows: Array,
    ancestor_starts: Array,
    ancestor_labels: Array,
    child_starts: Array,
    children: Array,
    depth: Array,
) -> Array:
    """The depth reached from an annotation's root, by best children that lead to its label."""
    reached = np.zeros(len(rows))
    for pair, row in enumerate(rows):
        ancestors = ancestor_labels[ancestor_starts[pair] : ancestor_starts[pair + 1]]
        candidates = ancestors[depth[ancestors] == 0]
        while len(candidates):
            best = candidates[np.argmax(block[row][candidates])]
            if not (ancestors == best).any():
                break
            reached[pair] = depth[best]
            candidates = children[child_starts[best] : child_starts[best + 1]].astype(
                ancestors.dtype
            )
    return reached

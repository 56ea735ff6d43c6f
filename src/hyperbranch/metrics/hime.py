"""The measures of HIME's paper, over blocks of nodes.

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
    everyone = np.arange(known.shape[0])
    for visit in (_Search.rank_labels, _Search.rank_nodes):
        for nodes, block in _blocks(scores, everyone, taxonomy.n_labels):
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
    """One set of wanted node–label pairs, ranked in two passes over the scores."""

    def __init__(
        self, taxonomy: Taxonomy, direct: csr_array, wanted: csr_array, barred: csr_array
    ) -> None:
        self._taxonomy, self._children = taxonomy, _children(taxonomy)
        self._direct, self._wanted, self._barred = direct, wanted, barred
        self._starts = wanted.tocsc().indptr
        self._found: list[Array] = []
        self._label_ranks: list[Array] = []
        self._paths: list[Array] = []
        self._cuts: Array | None = None
        self._rivals = np.zeros(wanted.nnz, np.int64)

    def rank_labels(self, nodes: Array, block: Array) -> None:
        """The first pass, which also notes the score of each wanted pair."""
        wanted = self._wanted[nodes]
        self._found.append(block[wanted.tocoo().coords])
        self._label_ranks.append(_search_quality(self._candidates(nodes, block), wanted))
        rows, labels = self._direct[nodes].tocoo().coords
        depth, below_root = self._taxonomy.depth, ~self._taxonomy.is_root[labels]
        rows, labels = rows[below_root], labels[below_root]
        lineage, children = self._taxonomy.ancestors[labels], self._children
        reached = _descend(
            block, rows, lineage.indptr, lineage.indices, children.indptr, children.indices, depth
        )
        self._paths.append(reached / depth[labels])

    def rank_nodes(self, nodes: Array, block: Array) -> None:
        """The second pass counts the candidates between each label's wanted scores."""
        if self._cuts is None:
            found = np.concatenate(self._found)
            self._cuts = found[np.lexsort((found, self._wanted.indices))]
        _count_rivals(self._candidates(nodes, block), self._starts, self._cuts, self._rivals)

    def values(self) -> dict[str, Array]:
        return {
            "label_search": np.concatenate(self._label_ranks),
            "node_search": _average_precisions(self._starts, self._cuts, self._rivals),
            "hierarchical_classification": np.concatenate(self._paths),
        }

    def _candidates(self, nodes: Array, block: Array) -> Array:
        candidates = block.copy()
        candidates[self._barred[nodes].tocoo().coords] = -np.inf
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


def _search_quality(block: Array, wanted: csr_array) -> Array:
    """1 − (mean rank of the wanted columns)/(columns), for each row that wants any."""
    counts = np.diff(wanted.indptr)
    totals = _total_ranks(block, wanted.indptr, wanted.indices)
    return 1 - totals[counts > 0] / counts[counts > 0] / block.shape[1]


@kernel()
def _total_ranks(block: Array, starts: Array, columns: Array) -> Array:
    """Ranks count from 1, and ties share their mean rank."""
    totals = np.zeros(len(block))
    for row in range(len(block)):
        for column in columns[starts[row] : starts[row + 1]]:
            own, halves = block[row, column], 1
            for other in range(block.shape[1]):
                halves += (block[row, other] > own) + (block[row, other] >= own)
            totals[row] += halves / 2
    return totals


@kernel()
def _count_rivals(block: Array, starts: Array, cuts: Array, rivals: Array) -> None:
    """Count each score under the highest of its label's rising cuts that it reaches."""
    for label in range(block.shape[1]):
        own = cuts[starts[label] : starts[label + 1]]
        for row in range(len(block) if len(own) else 0):
            if block[row, label] >= own[0]:
                rivals[starts[label] + np.searchsorted(own, block[row, label], "right") - 1] += 1


@kernel()
def _average_precisions(starts: Array, cuts: Array, rivals: Array) -> Array:
    """For each label that is wanted at all. Equal scores are one threshold."""
    precisions = np.zeros(len(starts) - 1)
    for label in range(len(precisions)):
        first, end = starts[label], starts[label + 1]
        called, counted = 0, end
        for at in range(end - 1, first - 1, -1):
            called += rivals[at]
            if at == first or cuts[at - 1] < cuts[at]:
                precisions[label] += (counted - at) / (end - first) * (end - at) / called
                counted = at
    return precisions[starts[1:] > starts[:-1]]


@kernel()
def _descend(
    block: Array,
    rows: Array,
    lineage_starts: Array,
    lineages: Array,
    child_starts: Array,
    children: Array,
    depth: Array,
) -> Array:
    """The depth reached from an annotation's root, by best children that lead to its label."""
    reached = np.zeros(len(rows))
    for pair, row in enumerate(rows):
        lineage = lineages[lineage_starts[pair] : lineage_starts[pair + 1]]
        options = lineage[depth[lineage] == 0]
        while len(options):
            best = options[np.argmax(block[row][options])]
            if not (lineage == best).any():
                break
            reached[pair] = depth[best]
            options = children[child_starts[best] : child_starts[best + 1]].astype(lineage.dtype)
    return reached

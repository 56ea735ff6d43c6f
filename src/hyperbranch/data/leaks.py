"""Hiding edges and annotations together with whatever in the input would give them away."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.hints import DESCRIPTIONS
from hyperbranch.data.ids import is_among
from hyperbranch.data.links import Links
from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.sources import Source
from hyperbranch.data.stored import Array

_COPIED = 0.8
"""If one network has this share of another's edges, beyond chance, they have a common origin."""
_MERGED = 0.98
"""The same for several networks together. It is higher, as independent ones add up too."""


def without_pairs(graph: Graph, pairs: Array) -> Graph:
    """The graph less the links that are among the pairs. Its copies lose them too."""
    links = Links(graph)
    hidden = is_among(links.keys(links.pairs), links.keys(pairs))
    return hidden_from_copies(links.keep(~hidden), graph) if hidden.any() else graph


def hidden_from_copies(part: Graph, whole: Graph) -> Graph:
    """A part of a graph, in which the whole's copies have lost the edges that the part lacks."""
    if not (copies := copies_of(whole)):
        return replace(part, sources=whole.sources)
    marks = whole.adjacency - part.adjacency

    def less_hidden(source: Source) -> Source:
        if source not in copies:
            return source
        rows = csr_array(source.rows - csr_array(source.rows).multiply(marks))
        rows.eliminate_zeros()
        return replace(source, rows=rows)

    return replace(part, sources=tuple(map(less_hidden, whole.sources)))


def copies_of(graph: Graph) -> list[Source]:
    """The further networks that have one origin with the graph.

    Independent measurements of one network each find many edges that the other lacks. A copy
    contains the graph or lies in it, or its strongest edges do, as when the graph was cut from it
    at a threshold. Networks are also copies if the graph was merged from parts of them.
    """
    networks = [source for source in graph.sources if source.kind == "network"]
    copies = [source for source in networks if _is_copy(csr_array(source.rows), graph)]
    others = [source for source in networks if source not in copies]
    if len(others) > 1:
        merged = sum((source.rows for source in others[1:]), others[0].rows)
        if _contained_share(*_on_common_nodes(graph, csr_array(merged))) > _MERGED:
            return networks
    return copies


def _is_copy(rows: csr_array, graph: Graph) -> bool:
    first, other = _on_common_nodes(graph, rows)
    if other.nnz <= first.nnz or not first.nnz:
        return _contained_share(other, first) > _COPIED
    strongest = other >= np.partition(other.data, -first.nnz)[-first.nnz]
    return max(_contained_share(first, each) for each in (other, strongest)) > _COPIED


def _on_common_nodes(graph: Graph, rows: csr_array) -> tuple[csr_array, csr_array]:
    """Both networks among the nodes that have an edge in both, as either may cover more nodes."""
    nodes = np.flatnonzero((np.diff(rows.indptr) > 0) & (graph.degrees > 0))
    return graph.adjacency[nodes][:, nodes], rows[nodes][:, nodes]


def _contained_share(inner: csr_array, outer: csr_array) -> float:
    """The share of one network's edges that another has, beyond those that it has by chance."""
    by_chance = inner.nnz * outer.nnz / max(inner.shape[0] * (inner.shape[0] - 1), 1)
    return (inner.multiply(outer).nnz - by_chance) / max(inner.nnz - by_chance, 1)


def assumptions_on_networks(graph: Graph) -> tuple[str, ...]:
    """For each further network, a sentence on whether it keeps the edges that are hidden."""
    copies = copies_of(graph)
    return tuple(
        f"{source.name} and the first network are taken to have one origin, as they share too many "
        "edges to be independent. So each held-out edge is hidden from both."
        if source in copies
        else f"{source.name} is taken to be independent of the first network, so it keeps any "
        "held-out edge that it has."
        for source in graph.sources
        if source.kind == "network"
    )


def without_annotations(
    problem: LabelProblem, hidden: csr_array, scored: csr_array | None = None
) -> LabelProblem:
    """The problem without the hidden annotations, and with no validation set.

    Their dates go too, and so do the curated hints that imply them. Electronic hints often come
    before the annotation, so they go only where they imply one that is `scored`. All negatives go,
    as a hidden label would stand out by not being among them.
    """
    kept = problem.direct > hidden
    return replace(
        problem,
        direct=kept.astype(np.float32),
        negated=csr_array(problem.negated.shape, dtype=np.float32),
        dates=None if problem.dates is None else csr_array(problem.dates.multiply(kept)),
        hints=problem.hints and problem.hints.not_implying(hidden, scored, problem.taxonomy),
        validation=None,
    )


def with_hints_before(problem: LabelProblem, date: int) -> LabelProblem:
    """The problem without the curated hints of this YYYYMMDD date or later, or of no date."""
    return replace(problem, hints=problem.hints and problem.hints.before(date))


def assumptions_on_hints(problem: LabelProblem) -> tuple[str, ...]:
    """Sentences on the sources that may echo a held-out annotation."""
    sentences = {
        "A hint that repeats a held-out annotation is hidden with it, so the scores leave out what "
        "such hints foretell.": problem.hints is not None and problem.hints.labels().nnz > 0,
        "The scores may be generous: a node's description has no date, and may echo a held-out "
        "annotation.": DESCRIPTIONS in problem.further_sources,
    }
    return tuple(sentence for sentence, applies in sentences.items() if applies)

"""The neighbours and known labels that speak for a prediction. They come from the data alone."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from hyperbranch.data.problems import LabelProblem
from hyperbranch.data.stored import Array
from hyperbranch.models.baselines.labels.frequency import known_labels
from hyperbranch.models.baselines.labels.neighbours import neighbour_strengths
from hyperbranch.runtime.compiled import kernel

_NEIGHBOURS, _LABELS = 3, 2


def support(problem: LabelProblem, nodes: Array, labels: Array) -> list[str]:
    """For each pair, such as "neighbours: A, B; labels: X", or "" where nothing speaks for it."""
    graph = problem.graph
    # A neighbour counts twice if it has the very label, and less the more neighbours it has.
    voice = diags_array(np.maximum(graph.degrees, 1).astype(np.float32) ** -0.5)
    votes = csr_array(voice @ (problem.direct + problem.closure))
    neighbours = _best(neighbour_strengths(graph), votes, nodes, labels, _NEIGHBOURS)
    known = _best(problem.direct, _company(problem), nodes, labels, _LABELS)
    kinds = (
        _listed("neighbours", graph.shown, neighbours),
        _listed("labels", problem.taxonomy.names, known),
    )
    return ["; ".join(filter(None, parts)) for parts in zip(*kinds, strict=True)]


def _company(problem: LabelProblem) -> csr_array:
    """(labels, labels) how much commoner the second is among the nodes that have the first."""
    together = csr_array(problem.direct.T @ problem.closure)
    counts = np.repeat(problem.direct.sum(axis=0), np.diff(together.indptr))
    usual = problem.closure.sum(axis=0) / np.count_nonzero(known_labels(problem))
    together.data = (together.data / counts - usual[together.indices]).astype(np.float32)
    return together


def _listed(heading: str, names: Array, rows: Array) -> list[str]:
    texts = list(map(str, names))
    return [
        f"{heading}: {', '.join(texts[at] for at in row if at >= 0)}" if row[0] >= 0 else ""
        for row in rows.tolist()
    ]


def _best(witnesses: csr_array, says: csr_array, nodes: Array, labels: Array, count: int) -> Array:
    """(pairs, count) the j with the greatest positive witnesses[node, j]·says[j, label], or −1."""
    parts = [
        (m.indptr.astype(np.int64), m.indices.astype(np.int32), m.data.astype(np.float32))
        for m in (witnesses, says.sorted_indices())
    ]
    return _strongest(*parts, nodes.astype(np.int32), labels.astype(np.int32), count)


@kernel()
def _strongest(
    witnesses: tuple[Array, ...], says: tuple[Array, ...], nodes: Array, labels: Array, count: int
) -> Array:
    (starts, witness, weights), (firsts, about, amounts) = witnesses, says
    best, values = np.full((len(nodes), count), -1, np.int32), np.empty(count)
    for pair in range(len(nodes)):
        for place in range(count):
            values[place] = 0
        for slot in range(starts[nodes[pair]], starts[nodes[pair] + 1]):
            at, end = firsts[witness[slot]], firsts[witness[slot] + 1]
            while at < end and about[at] < labels[pair]:
                at += 1
            if at < end and about[at] == labels[pair]:
                value, who = np.float64(weights[slot] * amounts[at]), witness[slot]
                for place in range(count):
                    if value > values[place]:
                        values[place], value = value, values[place]
                        best[pair, place], who = who, best[pair, place]
    return best

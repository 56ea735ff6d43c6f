"""Parts of the data: held-out sets, which overlap nothing else, and subgraphs for quick trials."""

from dataclasses import replace
from functools import cache
from math import ceil

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.graph import Graph
from hyperbranch.data.ids import is_among_sorted
from hyperbranch.data.links import cut_off
from hyperbranch.data.problems import LabelProblem, Pairs
from hyperbranch.data.stored import Array

NO_PAIRS = np.empty((0, 2), np.int32)

_MISSING_ANNOTATIONS, _MISSING_NODES = 0.1, 0.001
"""The assumed chances that an annotation goes missing by itself, and with all of its node's."""
_FEWEST_GROUPS, _LARGE_GROUP = 20, 30
_DIFFUSION_STEPS = 6


def labelled_pairs(edges: Array, non_edges: Array) -> Pairs:
    nodes = np.concatenate([edges, non_edges])
    return Pairs(nodes, np.arange(len(nodes)) < len(edges))


def split_classes(
    classes: Array, nodes: Array, share: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The nodes to keep, and about a share of each class to hold out. Each class keeps a node."""
    shuffled = rng.permutation(np.sort(nodes))
    grouped = shuffled[np.argsort(classes[shuffled], kind="stable")]
    _, starts, sizes = np.unique(classes[grouped], return_index=True, return_counts=True)
    quota = np.minimum(np.floor(share * sizes + 0.5), sizes - 1)
    held = np.arange(len(grouped)) < np.repeat(starts + quota, sizes)
    return np.sort(grouped[~held]), np.sort(grouped[held])


def scattered_annotations(direct: csr_array, share: float, rng: np.random.Generator) -> csr_array:
    """A share of the annotations, each with the same chance. One at least is left."""
    count = min(ceil(share * direct.nnz), direct.nnz - 1)
    return _entries(direct, rng.permutation(direct.nnz) < count)


def grouped_annotations(problem: LabelProblem, share: float, rng: np.random.Generator) -> csr_array:
    """A share of the annotations, each with the number of its group, from 1.

    Annotations arrive in groups, since one study annotates many nodes. So a group is an annotation
    that is drawn at random, the same label on the node's neighbours, and the same on theirs.

    As many neighbours keep the label as would have it by chance. If they all lost it, a hidden
    label would stand out as one that no neighbour has, and even noise could be predicted.

    No group may decide the scores by itself, as that of a hub with a general label would. So a
    large one is passed over, unless large groups are the rule, and then it is cut short.
    """
    by_label, adjacency = csr_array(problem.direct.T).sorted_indices(), problem.graph.adjacency
    labels, nodes = by_label.nonzero()
    numbers, wanted = (
        np.zeros(len(nodes), np.float32),
        min(ceil(share * len(nodes)), len(nodes) - 1),
    )
    largest, hidden, passed_over = int(np.clip(wanted // _FEWEST_GROUPS, 2, _LARGE_GROUP)), 0, 0
    beyond_chance = cache(lambda start, stop: _beyond_chance(problem.graph, nodes[start:stop]))

    def around(place: int) -> list[int]:
        """The neighbours' annotations that go with this one, and are not hidden yet."""
        start, stop = by_label.indptr[labels[place] : labels[place] + 2]
        others = adjacency.indices[slice(*adjacency.indptr[nodes[place] : nodes[place] + 2])]
        places = start + np.searchsorted(nodes[start:stop], others).clip(max=stop - start - 1)
        places = rng.permutation(places[(nodes[places] == others) & (numbers[places] == 0)])
        return list(places[rng.random(len(places)) < beyond_chance(start, stop)])

    for number, drawn in enumerate(rng.permutation(len(nodes)), 1):
        if hidden >= wanted:
            break
        if numbers[drawn]:
            continue
        near = around(drawn)
        far = (place for each in near[:_LARGE_GROUP] for place in around(each))
        group = list(dict.fromkeys([drawn, *near, *far]))
        if len(group) > _LARGE_GROUP and passed_over < hidden:
            passed_over += 1
            continue
        group = group[: min(largest, wanted - hidden)]
        numbers[group], hidden = number, hidden + len(group)
    return csr_array(_entries(by_label, numbers).T)


def _beyond_chance(graph: Graph, nodes: Array) -> float:
    """The share of the edges among these nodes that their degrees alone do not explain."""
    ends = graph.adjacency[nodes].indices
    expected = len(ends) ** 2 / max(graph.adjacency.nnz, 1)
    return max(1 - expected / max(int(is_among_sorted(ends, nodes).sum()), 1), 0)


def stand_ins(
    problem: LabelProblem, hidden: csr_array, count: int, rng: np.random.Generator
) -> csr_array:
    """All annotations of further nodes, so that with `hidden`, `count` nodes lose all of theirs.

    Those stand in for the nodes that have no annotations, and well-studied nodes would flatter a
    method. So they are drawn to have like degrees, and by the chance that all their annotations go
    missing: one by one, which spares a node that has several, or all at once.
    """
    counts = np.diff(problem.direct.indptr)
    keeping = np.flatnonzero(counts > np.diff(hidden.indptr))
    count = min(count - (int(np.count_nonzero(counts)) - len(keeping)), len(keeping) - 1)
    bands = np.log2(1 + problem.graph.degrees).astype(int)
    sizes = np.bincount(bands[keeping], minlength=bands.max() + 1)
    wanted = np.bincount(bands, counts == 0) + 50 * sizes / len(keeping)
    turns = rng.exponential((sizes / np.maximum(wanted, 1e-9))[bands[keeping]])
    turns /= _MISSING_ANNOTATIONS ** counts[keeping] + _MISSING_NODES
    nodes = keeping[np.argsort(turns)[: max(count, 0)]]
    return _entries(problem.direct, np.isin(problem.direct.nonzero()[0], nodes))


def _entries(matrix: csr_array, values: Array) -> csr_array:
    """A float32 matrix with new values, which are in the order of `nonzero`. Zeros are left out."""
    rows, columns = (each[values > 0] for each in matrix.nonzero())
    return csr_array((values[values > 0].astype(np.float32), (rows, columns)), shape=matrix.shape)


def find_cut_off(problem: LabelProblem, fraction: float) -> int | None:
    """The YYYYMMDD date on which about this fraction of the annotations were still to come."""
    dates = problem.dates
    return None if dates is None else cut_off(dates.data, fraction, problem.direct.nnz)


def annotations_since(problem: LabelProblem, date: int) -> csr_array:
    """The annotations of this YYYYMMDD date or later."""
    assert problem.dates is not None
    return csr_array(problem.dates >= date, dtype=np.float32)


def neighbourhood(graph: Graph, seeds: Array, size: int, rng: np.random.Generator) -> Array:
    """The seeds and the nodes nearest to them, sorted: about `size` nodes and edges in all.

    Nearness is the heat that diffuses from the seeds. Nodes drawn at random would share few edges.
    """
    heat = np.zeros(graph.n_nodes, np.float32)
    heat[seeds] = 1
    degrees = np.maximum(graph.degrees, 1).astype(np.float32)
    for _ in range(_DIFFUSION_STEPS):
        heat = (heat + graph.adjacency @ (heat / degrees)) / 2
    heat[seeds] = np.inf
    order = np.lexsort((rng.random(graph.n_nodes), -heat / np.sqrt(degrees)))
    entry = np.argsort(order)[graph.edges].max(axis=1)
    sizes = np.cumsum(1 + np.bincount(entry, minlength=graph.n_nodes))
    return np.sort(order[: max(len(seeds), int(np.searchsorted(sizes, size)))])


def subgraph(graph: Graph, nodes: Array) -> Graph:
    """The subgraph that the sorted nodes induce, with those nodes numbered from zero."""
    place = np.full(graph.n_nodes, -1, np.int32)
    place[nodes] = np.arange(len(nodes))
    inner = graph.keep_edges(place[graph.edges].min(axis=1) >= 0)
    return replace(
        inner,
        ids=graph.ids[nodes],
        edges=place[inner.edges],
        features=None if graph.features is None else graph.features[nodes],
        sources=tuple(source.of_nodes(nodes) for source in graph.sources),
        names=None if graph.names is None else graph.names[nodes],
        kinds=None if graph.kinds is None else graph.kinds[nodes],
        aliases=None,
        alias_nodes=None,
    )

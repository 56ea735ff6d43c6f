"""Neighbours from the graph's CSR arrays: all of them, in blocks, or a sample."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.nn.sparse import Neighbours
from hyperbranch.runtime.compiled import kernel

BLOCK_ENTRIES = 2**18
CURVATURE_RESOLUTION = 64
"""asinh κ is rounded to a multiple of 1/64, so that the curvature MLP runs on few values."""
_NEGLIGIBLE = 1e-12
"""The weight of a self-loop that is left out. With 0, an isolated node's softmax would be 0/0."""


@dataclass(frozen=True, eq=False)
class Block:
    """Some nodes' neighbours, and the node that each column stands for."""

    sources: Array
    neighbours: Neighbours


class Sampler:
    """Cuts blocks of neighbours out of one graph. It never changes, so threads may share one.

    Args:
        graph: the network.
        curvature: (edges,) the curvature of each edge, computed on the whole graph.
        device: where the blocks' tensors are put.
        self_loops: whether a node counts among its own neighbours.
        resolution: asinh κ is rounded to a multiple of one over this.
        strengths: (nodes, nodes) the edges' strengths. A neighbour then counts by its edge's
            strength, divided by the mean strength of the target node's edges.
    """

    def __init__(
        self,
        graph: Graph,
        curvature: Array,
        device: str,
        *,
        self_loops: bool = True,
        resolution: int = CURVATURE_RESOLUTION,
        strengths: csr_array | None = None,
    ) -> None:
        self.graph, self.device, self.self_loops = graph, device, self_loops
        # asinh leaves values near zero alone, and shrinks Forman's, which run into the thousands.
        steps = np.rint(np.arcsinh(curvature) * resolution).astype(np.int16)
        lowest, highest = steps.min(initial=0), steps.max(initial=0)
        self._curvatures = torch.arange(lowest, highest + 1, device=device) / resolution
        self._index_of_zero = -int(lowest)
        matrix = graph.matrix(steps - lowest)
        self._csr = matrix.indptr, matrix.indices, matrix.data
        self._degrees, self._strengths = graph.degrees, strengths

    def without(self, edges: Array) -> Self:
        """A sampler of the graph less these distinct edges, given as rows of `graph.edges`.

        The other edges keep the curvature that they have in the whole graph.
        """
        _, indices, curvature_index = self._csr
        kept = np.ones(self.graph.n_edges, bool)
        kept[edges] = False
        kept = kept[self.graph.edge_numbers.data]
        other = copy.copy(self)
        vars(other).pop("whole", None)
        removed = np.bincount(self.graph.edges[edges].ravel(), minlength=self.graph.n_nodes)
        other._degrees = self._degrees - removed
        indptr = np.append(0, other._degrees.cumsum()).astype(self._csr[0].dtype)
        other._csr = indptr, indices[kept], curvature_index[kept]
        return other

    @cached_property
    def whole(self) -> Block:
        return self.complete(np.arange(self.graph.n_nodes))

    def runs(self) -> list[Array]:
        """All nodes in order, cut into runs that have about `BLOCK_ENTRIES` neighbours.

        A block also costs a pass over all nodes, so a huge graph gets longer runs.
        """
        nodes = np.arange(self.graph.n_nodes)
        run_of = (self._csr[0][:-1] + nodes) // max(BLOCK_ENTRIES, len(nodes) // 4)
        return np.split(nodes, np.flatnonzero(np.diff(run_of)) + 1)

    def hops(
        self, targets: Array, depth: int, size: int, rng: np.random.Generator | None
    ) -> list[Block]:
        """One block for each of the `depth` hops that lead to the targets, the outermost first.

        Each node gets a sample of `size` neighbours, or all of them if `rng` is None.
        """
        blocks: list[Block] = []
        for _ in range(depth):
            if rng is None:
                blocks.insert(0, self.complete(targets))
            else:
                blocks.insert(0, self.sample(targets, size, rng.random(len(targets))))
            targets = blocks[0].sources
        return blocks

    def complete(self, targets: Array) -> Block:
        """All neighbours of each distinct target."""
        return self.sample(targets, self.graph.n_nodes, np.zeros(len(targets)))

    def sample(self, targets: Array, size: int, draws: Array) -> Block:
        """Up to `size` neighbours of each distinct target, chosen by its draw from [0, 1)."""
        sources, indptr, columns, counts, curvature_index = _sample_block(
            *self._csr, self._index_of_zero,
            targets.astype(np.int32), min(size, self.graph.n_nodes), draws,
        )  # fmt: skip
        if self._strengths is not None:
            rows = self._strengths[targets]
            means = rows.sum(axis=1) / np.maximum(np.diff(rows.indptr), 1)
            owners = np.repeat(np.arange(len(targets)), np.diff(indptr))
            if (at := np.flatnonzero(columns != owners)).size:  # all but the self-loops
                counts[at] *= rows[owners[at], sources[columns[at]]] / means[owners[at]]
        if not self.self_loops:
            counts[indptr[:-1]] = _NEGLIGIBLE
        neighbours = Neighbours(
            self.tensor(indptr),
            self.tensor(columns),
            self.tensor(counts),
            self.tensor((self._degrees[sources] + 1).astype(np.float32)),
            self._curvatures,
            self.tensor(curvature_index),
        )
        return Block(sources, neighbours)

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


@kernel()
def _sample_block(
    indptr: Array, indices: Array, curvature_of_entry: Array, curvature_of_loop: int,
    targets: Array, size: int, draws: Array,
) -> tuple[Array, Array, Array, Array, Array]:  # fmt: skip
    """Systematic sampling: evenly spaced neighbours from a random start, all equally likely."""
    column_of = np.full(len(indptr) - 1, -1, np.int32)
    starts = np.zeros(len(targets) + 1, np.int32)
    for row, node in enumerate(targets):
        starts[row + 1] = starts[row] + 1 + min(indptr[node + 1] - indptr[node], size)
        column_of[node] = row
    entries, found = starts[-1], len(targets)
    sources = np.empty(min(entries, len(column_of)), np.int32)
    columns, curvature = np.empty(entries, np.int32), np.empty(entries, np.int32)
    counts = np.ones(entries, np.float32)
    for row, node in enumerate(targets):
        first, degree = starts[row], indptr[node + 1] - indptr[node]
        sources[row], columns[first], curvature[first] = node, row, curvature_of_loop
        taken, offset = min(degree, size), min(int(draws[row] * degree), degree - 1)
        for k in range(taken):
            entry = indptr[node] + (k if taken == degree else (k * degree + offset) // taken)
            other = indices[entry]
            if column_of[other] < 0:
                column_of[other], sources[found] = found, other
                found += 1
            e = first + 1 + k
            columns[e], counts[e] = column_of[other], degree / taken
            curvature[e] = curvature_of_entry[entry]
    return sources[:found], starts, columns, counts, curvature

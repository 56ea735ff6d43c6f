"""Neighbours from the graph's CSR arrays: all of them, in blocks, or a sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from hyperbranch.data.graph import Graph
from hyperbranch.data.stored import Array
from hyperbranch.nn.sparse import Neighbours
from hyperbranch.runtime.compiled import kernel

BLOCK_ENTRIES = 2**20
_LEVELS_PER_UNIT = 64


@dataclass(frozen=True, eq=False)
class Block:
    """Some nodes' neighbours, and the node that each column stands for."""

    sources: Array
    neighbours: Neighbours


class Sampler:
    """Cuts blocks out of one graph, whose curvature was computed once on the whole of it."""

    def __init__(self, graph: Graph, curvature: Array, device: str) -> None:
        self.graph, self.device = graph, device
        # asinh leaves values near zero alone, and tames Forman's, which run into the thousands.
        steps = np.rint(np.arcsinh(curvature) * _LEVELS_PER_UNIT).astype(np.int16)
        lowest, highest = steps.min(initial=0), steps.max(initial=0)
        self.levels = torch.arange(lowest, highest + 1, device=device) / _LEVELS_PER_UNIT
        self.loop_level = -int(lowest)
        matrix = graph.matrix(steps - lowest)
        self.indptr, self.indices, self.level = matrix.indptr, matrix.indices, matrix.data
        self._column = np.full(graph.n_nodes, -1, np.int32)

    @cached_property
    def whole(self) -> Block:
        return self.complete(np.arange(self.graph.n_nodes))

    def blocks(self) -> Iterator[Block]:
        """Every node with all its neighbours, in order, about `BLOCK_ENTRIES` at a time."""
        nodes = np.arange(self.graph.n_nodes)
        block_of = (self.indptr[:-1] + nodes) // BLOCK_ENTRIES
        return map(self.complete, np.split(nodes, np.flatnonzero(np.diff(block_of)) + 1))

    def hops(
        self, targets: Array, depth: int, most: int, rng: np.random.Generator | None
    ) -> list[Block]:
        """The blocks that lead to the targets, outermost first. Without `rng`, all neighbours."""
        blocks: list[Block] = []
        for _ in range(depth):
            if rng is None:
                blocks.insert(0, self.complete(targets))
            else:
                blocks.insert(0, self.sample(targets, most, rng.random(len(targets))))
            targets = blocks[0].sources
        return blocks

    def complete(self, targets: Array) -> Block:
        return self.sample(targets, self.graph.n_nodes, np.zeros(len(targets)))

    def sample(self, targets: Array, most: int, draws: Array) -> Block:
        """Up to `most` neighbours of each distinct target, chosen by its draw from [0, 1)."""
        most = min(most, self.graph.n_nodes)
        sources, indptr, columns, counts, level = _cut_block(
            self.indptr, self.indices, self.level, self.loop_level,
            targets.astype(np.int32), most, draws, self._column,
        )  # fmt: skip
        degrees = (self.graph.degrees[sources] + 1).astype(np.float32)
        pattern = map(self.tensor, (indptr, columns, counts, degrees))
        return Block(sources, Neighbours(*pattern, self.levels, self.tensor(level)))  # type: ignore[call-arg]

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


@kernel()
def _cut_block(
    indptr: Array, indices: Array, levels: Array, loop_level: int,
    targets: Array, most: int, draws: Array, column_of: Array,
) -> tuple[Array, Array, Array, Array, Array]:  # fmt: skip
    """Evenly spaced neighbours from a random start: distinct, and each as likely as another.

    `column_of` is scratch space, −1 before and after.
    """
    starts = np.zeros(len(targets) + 1, np.int32)
    for row, node in enumerate(targets):
        starts[row + 1] = starts[row] + 1 + min(indptr[node + 1] - indptr[node], most)
        column_of[node] = row
    entries, found = starts[-1], len(targets)
    sources = np.empty(min(entries, len(column_of)), np.int32)
    sources[:found] = targets
    columns, level = np.empty(entries, np.int32), np.empty(entries, np.int32)
    counts = np.ones(entries, np.float32)
    for row, node in enumerate(targets):
        first, degree = starts[row], indptr[node + 1] - indptr[node]
        columns[first], level[first] = row, loop_level
        taken, offset = min(degree, most), min(int(draws[row] * degree), degree - 1)
        for k in range(taken):
            entry = indptr[node] + (k if taken == degree else (k * degree + offset) // taken)
            other = indices[entry]
            if column_of[other] < 0:
                column_of[other], sources[found] = found, other
                found += 1
            e = first + 1 + k
            columns[e], level[e], counts[e] = column_of[other], levels[entry], degree / taken
    for k in range(found):
        column_of[sources[k]] = -1
    return sources[:found], starts, columns, counts, level

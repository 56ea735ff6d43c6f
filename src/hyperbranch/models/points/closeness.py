"""How close points are: minus their distance in the ball, or their inner product in flat space."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import kernel


@dataclass(frozen=True, eq=False)
class Points:
    """Points of the ball with c = 1, or of flat space where there are no gaps."""

    coordinates: Array
    """(points, dim)."""
    gaps: Array | None
    """(points,) 1 − ‖x‖², kept apart because it cancels to nothing near the rim."""

    @classmethod
    def from_tangents(cls, tangents: Array, *, flat: bool = False) -> Self:
        tangents = tangents.astype(np.float64)
        if flat:
            return cls(tangents, None)
        lengths = np.linalg.norm(tangents, axis=1)
        return cls(_with_lengths(tangents, np.tanh(lengths)), np.cosh(lengths) ** -2)

    def tangents(self) -> Array:
        """log₀ of each point, by atanh ‖x‖ = asinh(‖x‖/√gap)."""
        if self.gaps is None:
            return self.coordinates
        norms = np.linalg.norm(self.coordinates, axis=1)
        return _with_lengths(self.coordinates, np.arcsinh(norms / np.sqrt(self.gaps)))

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.coordinates[rows], None if self.gaps is None else self.gaps[rows])

    @cached_property
    def norms(self) -> Array:
        return np.linalg.norm(self.coordinates, axis=1)

    @cached_property
    def _columns(self) -> Array:
        return np.ascontiguousarray(self.coordinates.T)

    def closeness(self, pairs: Array) -> Array:
        """(pairs,) for pairs of these points."""
        left, right = self[pairs[:, 0]], self[pairs[:, 1]]
        if left.gaps is None or right.gaps is None:
            return np.vecdot(left.coordinates, right.coordinates)
        apart = left.coordinates - right.coordinates
        return -2 * np.arcsinh(np.sqrt(np.vecdot(apart, apart) / (left.gaps * right.gaps)))

    def closeness_to(self, others: "Points") -> Array:
        """(these, others)."""
        if self.gaps is None or others.gaps is None:
            return self.coordinates @ others._columns
        block = _sinh_half_distances(self.coordinates, self.gaps, others._columns, others.gaps)
        return np.multiply(np.arcsinh(block, out=block), -2, out=block)


def _with_lengths(vectors: Array, lengths: Array) -> Array:
    norms = np.linalg.norm(vectors, axis=1)
    return vectors * (lengths / np.where(norms > 0, norms, 1))[:, None].astype(vectors.dtype)


_TILE = 512
"""So many columns stay in the processor's cache while every row meets them."""


@kernel(fastmath={"contract"})
def _sinh_half_distances(rows: Array, row_gaps: Array, columns: Array, gaps: Array) -> Array:
    """From differences, since the matrix product's ‖x‖² + ‖y‖² − 2⟨x,y⟩ cancels near the rim."""
    block = np.zeros((len(rows), len(gaps)))
    for start in range(0, len(gaps), _TILE):
        tile_gaps = gaps[start : start + _TILE]
        for row in range(len(rows)):
            sums = block[row, start : start + _TILE]
            for axis in range(len(columns)):
                own, tile = rows[row, axis], columns[axis, start : start + _TILE]
                for column in range(len(sums)):
                    sums[column] += (own - tile[column]) ** 2
            for column in range(len(sums)):
                sums[column] = np.sqrt(sums[column] / (row_gaps[row] * tile_gaps[column]))
    return block

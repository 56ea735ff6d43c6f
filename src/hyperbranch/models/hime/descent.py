"""A table of points, and the passes over pairs that move them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hyperbranch.data.stored import Array
from hyperbranch.models.hime import kernels
from hyperbranch.models.hime.settings import HimeSettings
from hyperbranch.models.points.closeness import Points
from hyperbranch.models.points.sampling import draw_absent

BATCHES_A_DRAW = 256


@dataclass(frozen=True, eq=False)
class Relation:
    """True pairs of a row and a column, and how a row's points are found and scored."""

    rows: Array
    columns: Array
    """A column is also its point."""
    related: csr_array
    """What is never sampled against a row."""
    first: int = 0
    choices: int = 1
    """Row i has the `choices` points from first + i·choices on."""
    is_a: float = 0.0


def noise(count: int, dim: int, rng: np.random.Generator) -> Array:
    """How points start, and how far balancing sets a branch from the one that it copies."""
    return rng.standard_normal((count, dim), np.float32) * np.float32(1e-3)


class Table:
    """Points with their gaps 1 − ‖x‖², their rates, and their hits as the nearest choice."""

    def __init__(self, points: Array, rates: Array, settings: HimeSettings) -> None:
        self.points, self.rates, self.settings = points, rates, settings
        self.gaps = 1 - np.vecdot(points, points)
        self.hits = np.zeros(len(points), np.int32)
        self._rows_a_batch = max(1, round(settings.batch_size / (1 + settings.negatives)))
        pairs = self._rows_a_batch * (1 + settings.negatives)
        self.gradients = kernels.empty_gradients(points, pairs)

    @classmethod
    def near_origin(cls, rates: Array, settings: HimeSettings, rng: np.random.Generator) -> Self:
        return cls(noise(len(rates), settings.dim, rng), rates, settings)

    @property
    def state(self) -> dict[str, Array]:
        return {"points": self.points, "gaps": self.gaps, "hits": self.hits}

    def view(self) -> Points:
        return Points(self.points, None if self.settings.flat else self.gaps)

    def descend(self) -> None:
        kernels.descend(self.points, self.gaps, self.rates, self.settings.flat, self.gradients)

    def sweep(
        self, relation: Relation, rng: np.random.Generator, update: Callable[[], None]
    ) -> float:
        """Go through the pairs once, calling `update` on each batch's gradients. Sums the loss."""
        order, loss = rng.permutation(len(relation.rows)), 0.0
        size, flat = self._rows_a_batch, self.settings.flat
        for start in range(0, len(order), size * BATCHES_A_DRAW):
            anchors, partners = self._draw(relation, order[start:][: size * BATCHES_A_DRAW], rng)
            for at in range(0, len(anchors), size):
                batch = anchors[at : at + size], relation.choices, partners[at : at + size]
                loss += kernels.pair_gradients(
                    self.points, self.gaps, *batch, relation.is_a, flat, self.hits, self.gradients
                )
                update()
        return loss

    def _draw(
        self, relation: Relation, pairs: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        rows = relation.rows[pairs].astype(np.int64)
        sampled = draw_absent(relation.related, rows, self.settings.negatives, rng)
        partners = np.column_stack([relation.columns[pairs].astype(np.int32), sampled])
        return relation.first + rows * relation.choices, partners

"""The smooth half of `boosted`: a small perceptron on the same columns as the trees.

Trees find sharp rules, and a perceptron follows gradual trends, which trees can only learn in steps
from many examples. Their mean ranks better than either, most of all on small or noisy networks.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from hyperbranch.data.stored import Array, Stored
from hyperbranch.selection.cases import softplus_and_slope
from hyperbranch.selection.regression import Coefficients, regress

_SCALE_ROWS = 20_000
_KEPT_PER_LINK, _LEAST_CHANCE = 3, 0.05


@dataclass(frozen=True, eq=False)
class ColumnPerceptron(Stored, stored_as="ColumnPerceptron"):
    scales: Array
    """(columns,) a column is read as asinh(value / scale), which is a logarithm that allows 0."""
    weights: Array
    """These three are as in `Coefficients`."""
    biases: Array
    output: Array

    @classmethod
    def fit(
        cls, table: Array, linked: Array, weights: Array, units: int, steps: int, penalty: float
    ) -> Self:
        """Minimise the weighted logistic loss. With no hidden `units`, the model is linear."""
        sizes = np.abs(table[:: -(-len(table) // _SCALE_ROWS)]).T
        typical = [np.quantile(each[each > 0], 0.25) if each.any() else 1 for each in sizes]
        scales = np.maximum(typical, 1e-12).astype(np.float32)
        linked, weights = linked.astype(np.float32), weights.astype(np.float32)

        def loss(scores: Array) -> tuple[Array, Array]:
            losses, chances = softplus_and_slope(scores)
            return weights * (losses - linked * scores), weights * (chances - linked)

        terms = np.arcsinh(table / scales).T
        return cls(scales, *regress(terms, loss, penalty, hidden_units=units, steps=steps))

    def logits(self, table: Array) -> Array:
        """(rows,) summed in double precision and then rounded, so that equal rows tie."""
        terms = np.arcsinh(table / self.scales).astype(float).T
        return Coefficients(self.weights, self.biases, self.output)(terms).astype(np.float32)


def without_easy_rows(
    table: Array, linked: Array, weights: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """All links, and the non-edges that teach most, with weights under which they stand for all.

    A non-edge is kept in proportion to its pull on a quick linear model (local case-control
    sampling: Fithian and Hastie, 2014). That leaves about a quarter of the rows.
    """
    pilot = ColumnPerceptron.fit(
        table[::3], linked[::3], weights[::3], units=0, steps=40, penalty=40
    )
    pulls = weights * expit(pilot.logits(table))
    chances = _KEPT_PER_LINK * linked.sum() * pulls / pulls[~linked].sum()
    chances = np.where(linked, 1, np.clip(chances, _LEAST_CHANCE, 1))
    kept = rng.random(len(table)) < chances
    return table[kept], linked[kept], (weights / chances)[kept]

"""The last step of khime's network, and its loss, in NumPy and Numba.

Autograd passes over (nodes, labels) arrays dozens of times, and importing PyTorch takes longer than
a prediction. `KhimeNetwork.forward` and `KhimeLearner.plain_loss` have the same formulas for any
device, and the tests compare the two.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from hyperbranch.data.stored import Array
from hyperbranch.runtime.compiled import FAST_MATH, kernel
from hyperbranch.runtime.parallel import spread

Values = TypeVar("Values")

MASKED = -1e4
_CELLS_AT_ONCE = 2**17
_LARGEST_LOGIT = 80.0
"""Beyond this, the exponential overflows float32."""


class Terms(NamedTuple, Generic[Values]):
    """What the network makes of some nodes. The logits follow from these and the pair features."""

    left: Values
    """(nodes, branches, width) the branches, as the first of `KhimeNetwork.factors`."""
    right: Values
    """(labels, width) the labels, as the second."""
    gates: Values
    """(nodes, 2, pair features + 1). The last is the node's own bias."""
    bias: Values
    scales: Values


@dataclass(frozen=True, eq=False)
class Targets:
    """The labels that a batch's nodes truly have, and how much each counts in the two losses."""

    true: csr_array
    """(nodes, labels). The next two arrays have a value for each of its entries."""
    of_specific: Array
    of_applies: Array
    of_false: float
    """The weight of every other label, in the loss of the labels that apply."""


def logits_of(terms: Terms[Array], features: csr_array, is_flat: bool) -> Array:
    """(2, nodes, labels) from some nodes' terms, and their pair features."""
    left, right, gates, bias, scales = terms
    _, _, distances = _nearest(left, right, is_flat)
    entries = features.indptr, *np.divmod(features.indices, len(right)), features.data
    return _logits(distances, *entries, gates, bias, scales)


def loss_and_gradients(
    terms: Terms[Array], features: csr_array, is_flat: bool, targets: Targets
) -> tuple[float, list[Array]]:
    """The loss of those logits, and its gradient by each term.

    It takes a few nodes at a time, so that their arrays stay in the processor's cache, and so that
    idle threads can help. The parts are summed in order, whichever thread took them.
    """
    left, right, gates, bias, scales = terms
    (n_nodes, n_branches, width), n_labels = left.shape, len(right)
    d_left, d_gates = np.empty_like(left), np.zeros_like(gates)
    kinds, labels = np.divmod(features.indices, n_labels)

    def of_part(_: None, nodes: Array) -> tuple[float, Array, Array, Array]:
        part, d_bias, d_scales = slice(nodes[0], nodes[-1] + 1), 0 * bias, 0 * scales
        entries = features.indptr[part.start : part.stop + 1], kinds, labels, features.data
        products, least, distances = _nearest(left[part], right, is_flat)
        logits = _logits(distances, *entries, gates[part], bias, scales)
        loss = _replace_by_gradient(logits, targets, part)
        slopes = 0.5 / distances if is_flat else 1 / least
        _pass_back(logits, distances, *entries, scales, d_gates[part], d_bias, d_scales, slopes)
        d_products = _to_nearest(products, least, slopes).reshape(-1, n_labels)
        d_left[part] = (d_products @ right).reshape(-1, n_branches, width)
        return loss, d_products.T @ left[part].reshape(-1, width), d_bias, d_scales

    n_parts = min(-(-n_nodes * n_labels // _CELLS_AT_ONCE), -(-n_nodes // 8))
    parts = spread(of_part, None, np.array_split(np.arange(n_nodes), n_parts))
    loss, d_right, d_bias, d_scales = (reduce(add, each) for each in zip(*parts, strict=True))
    return loss, [d_left, d_right, d_gates, d_bias, d_scales]


def _nearest(left: Array, right: Array, is_flat: bool) -> tuple[Array, Array, Array]:
    """The product of each branch and label, the least of each node's, and that as a distance."""
    products = (left.reshape(-1, left.shape[2]) @ right.T).reshape(*left.shape[:2], len(right))
    least = products.min(axis=1)
    return products, least, np.sqrt(least + 1) if is_flat else np.log(least)


def _replace_by_gradient(logits: Array, targets: Targets, part: slice) -> float:
    """The loss of these nodes' (2, nodes, labels) logits, which become its gradient."""
    starts = targets.true.indptr[part.start : part.stop + 1]
    at, rows = slice(starts[0], starts[-1]), np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    labels, (specific, applies) = targets.true.indices[at], logits
    own = logits[:, rows, labels]
    logits[:, rows, labels] = MASKED

    tops = specific.max(axis=1)
    specific -= tops[:, None]
    totals = np.exp(specific, out=specific).sum(axis=1)
    margins = (tops + np.log(totals))[rows] - own[0]
    pulls = targets.of_specific[at] * expit(margins)
    specific *= (np.bincount(rows, pulls, len(totals)) / totals).astype(np.float32)[:, None]
    loss = targets.of_specific[at] @ np.logaddexp(0, margins)

    np.exp(np.minimum(applies, _LARGEST_LOGIT, out=applies), out=applies)
    sums = applies + 1
    applies *= targets.of_false
    applies /= sums
    loss += targets.of_false * np.log(sums, out=sums).sum()
    loss += targets.of_applies[at] @ np.logaddexp(0, -own[1])

    logits[:, rows, labels] = -pulls, -targets.of_applies[at] * expit(-own[1])
    return float(loss)


@kernel(fastmath=FAST_MATH)
def _logits(
    distances: Array, starts: Array, kinds: Array, labels: Array, values: Array,
    gates: Array, bias: Array, scales: Array,
) -> Array:  # fmt: skip
    logits = np.empty((2, *distances.shape), np.float32)
    for node in range(len(distances)):
        for head in range(2):
            row, gate, scale = logits[head, node], gates[node, head], scales[head, 0]
            offset = gate[-1]
            for label in range(len(row)):
                row[label] = bias[head, label] + offset - scale * distances[node, label]
            for entry in range(starts[node], starts[node + 1]):
                row[labels[entry]] += gate[kinds[entry]] * values[entry]
    return logits


@kernel(fastmath=FAST_MATH)
def _pass_back(
    d_logits: Array, distances: Array, starts: Array, kinds: Array, labels: Array, values: Array,
    scales: Array, d_gates: Array, d_bias: Array, d_scales: Array, slopes: Array,
) -> None:  # fmt: skip
    """Add to the parameters' gradients, and multiply `slopes` by that of the distances."""
    for node in range(len(distances)):
        for head in range(2):
            row, d_gate = d_logits[head, node], d_gates[node, head]
            total = by_distance = np.float32(0)
            for label in range(len(row)):
                d_bias[head, label] += row[label]
                total += row[label]
                by_distance += row[label] * distances[node, label]
            d_gate[-1] = total
            d_scales[head, 0] -= by_distance
            for entry in range(starts[node], starts[node + 1]):
                d_gate[kinds[entry]] += row[labels[entry]] * values[entry]
        first, second = -scales[0, 0], -scales[1, 0]
        for label in range(distances.shape[1]):
            pull = first * d_logits[0, node, label] + second * d_logits[1, node, label]
            slopes[node, label] *= pull


@kernel()
def _to_nearest(products: Array, least: Array, d_least: Array) -> Array:
    """Overwrite the products with their gradient, which is zero but for the nearest branch."""
    for node in range(len(products)):
        for branch in range(products.shape[1]):
            row = products[node, branch]
            for label in range(len(row)):
                row[label] = d_least[node, label] * (row[label] == least[node, label])
    return products

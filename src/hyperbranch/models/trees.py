"""Gradient-boosted trees: grown by scikit-learn, kept as plain arrays, and run by a kernel.

A model file holds no pickle, so it needs the trees as arrays. scikit-learn's fast booster keeps
them in private attributes. What is read from those is checked against its public predictions, and
where that fails the trees are grown again by the slower booster, whose trees are public.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np

from hyperbranch.data.stored import Array, Stored
from hyperbranch.runtime.compiled import kernel
from hyperbranch.runtime.hardware import limited_threads

log = logging.getLogger(__name__)

_ROWS = 64
_CHECKED_ROWS = 1_000
_QUANTILE_ROWS = 50_000
_SLOW_BOOSTER_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Trees(Stored, stored_as="Trees"):
    """All trees' nodes in one table. A leaf is its own child, so a walk needs no test for one."""

    baseline: Array
    """(outputs,) float64. Tree t adds to output t modulo their number."""
    roots: Array
    """(trees,) uint32."""
    depths: Array
    """(trees,) the steps from the root to the deepest leaf."""
    columns: Array
    """(nodes,) uint32 the column that each node tests."""
    thresholds: Array
    """(nodes,) float64. A greater value goes to the second child."""
    children: Array
    """(nodes, 2) uint32."""
    values: Array
    """(nodes,) float64."""

    @classmethod
    def single(cls, depth: int, *nodes: Array) -> Self:
        """One tree, from arrays with a value for each node, as scikit-learn has them."""
        is_leaf, left, right, columns, thresholds, values = nodes
        children = np.where(is_leaf, np.arange(len(is_leaf)), [left, right])
        return cls(
            baseline=np.zeros(1),
            roots=np.zeros(1, np.uint32),
            depths=np.array([depth], np.int64),
            columns=np.where(is_leaf, 0, columns).astype(np.uint32),
            thresholds=thresholds.astype(np.float64),
            children=np.ascontiguousarray(children.T, np.uint32),
            values=values.astype(np.float64),
        )

    @classmethod
    def join(cls, baseline: Array, parts: Sequence["Trees"]) -> Self:
        """The trees of these parts, one after another."""
        sizes = np.array([len(part.values) for part in parts], np.uint32)
        moved = [
            (part.roots + at, part.depths, part.columns, part.thresholds, part.children + at)
            for part, at in zip(parts, sizes.cumsum(dtype=np.uint32) - sizes, strict=True)
        ]
        roots, depths, columns, thresholds, children = map(np.concatenate, zip(*moved, strict=True))
        values = np.concatenate([part.values for part in parts])
        return cls(baseline.astype(float), roots, depths, columns, thresholds, children, values)

    @classmethod
    def mean(cls, forests: Sequence["Trees"]) -> Self:
        """The trees whose logits are the mean of these forests'."""
        joined = cls.join(np.mean([each.baseline for each in forests], axis=0), forests)
        return replace(joined, values=joined.values / len(forests))

    @property
    def rounds(self) -> int:
        return len(self.roots) // len(self.baseline)

    def logits(self, table: Array) -> Array:
        """(rows, outputs) for finite (rows, columns). Two classes have one output, the log odds."""
        table = np.ascontiguousarray(table, np.float32)
        shape = self.roots, self.depths, self.columns, self.thresholds, self.children
        return _walk(table, *shape, self.values, len(self.baseline)) + self.baseline


def grow_trees(
    table: Array,
    targets: Array,
    *,
    seed: int,
    validation: Array | None = None,
    weights: Array | None = None,
    bins: int = 255,
    **options: Any,
) -> Trees:
    """Boost trees on a finite table, up to the round that is best on the `validation` rows.

    `validation` is a boolean mask, and those rows are not trained on. `options` are those of
    scikit-learn's `HistGradientBoostingClassifier`.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier

    table = table.astype(np.float32, copy=False)
    weights = np.ones(len(table)) if weights is None else weights
    held = np.zeros(len(table), bool) if validation is None else validation
    edges, binned = _bin(table, ~held, bins)
    training, held_out = (binned[~held], targets[~held], weights[~held]), {}
    if held.any():
        held_out = {"X_val": binned[held], "y_val": targets[held]}
        held_out["sample_weight_val"] = weights[held]
    booster = HistGradientBoostingClassifier(
        early_stopping=bool(held_out), random_state=seed % 2**32, **options
    )
    with limited_threads(1, "openmp"):  # its sums round differently on more threads
        booster.fit(*training, **held_out)
        rounds = max(1, int(np.argmax(booster.validation_score_))) if held_out else booster.n_iter_
        checked = binned[:: -(-len(binned) // _CHECKED_ROWS)]
        trees = _read_trees(booster, rounds, checked) or _grow_again(booster, rounds, *training)
    split = np.clip(trees.thresholds, 0, bins - 1).astype(int)
    return replace(trees, thresholds=edges[trees.columns, split])


def _bin(table: Array, training: Array, bins: int) -> tuple[Array, Array]:
    """The (columns, bins) upper edges of each column's bins, and the table of bin numbers.

    scikit-learn's own bins follow the rows' weights, which leaves few for rare, light rows.
    """
    sample = table[np.flatnonzero(training)[:: -(-training.sum() // _QUANTILE_ROWS)]]
    edges, binned = np.full((table.shape[1], bins), np.inf), np.empty(table.shape, np.uint8)
    for column, values in enumerate(sample.T):
        distinct, counts = np.unique(values, return_counts=True)
        between = (distinct[:-1].astype(float) + distinct[1:]) / 2
        if len(between) >= bins:
            quantiles = np.searchsorted(np.cumsum(counts), np.arange(1, bins) * len(values) / bins)
            between = between[np.unique(np.minimum(quantiles, len(between) - 1))]
        edges[column, : len(between)] = between
        binned[:, column] = np.searchsorted(between, table[:, column])
    return edges, binned


def _read_trees(booster: Any, rounds: int, rows: Array) -> Trees | None:
    """The fast booster's first rounds, or None unless they give its own logits for the rows."""
    expected = next(islice(booster.staged_decision_function(rows), rounds - 1, None))
    fields = "is_leaf", "left", "right", "feature_idx", "num_threshold", "value"
    with suppress(AttributeError, IndexError, KeyError, TypeError, ValueError):
        tables = [tree.nodes for trees in booster._predictors[:rounds] for tree in trees]
        trees = Trees.join(
            booster._baseline_prediction.ravel(),
            [Trees.single(nodes["depth"].max(), *(nodes[f] for f in fields)) for nodes in tables],
        )
        in_bounds = trees.children.max() < len(trees.values) and trees.columns.max() < rows.shape[1]
        if in_bounds and np.allclose(trees.logits(rows).ravel(), expected.ravel()):
            return trees
    return None


def _grow_again(booster: Any, rounds: int, table: Array, targets: Array, weights: Array) -> Trees:
    """Trees like the fast booster's, through scikit-learn's public interface alone."""
    from sklearn.ensemble import GradientBoostingClassifier

    log.warning(
        "This version of scikit-learn keeps its trees in a form that hyperbranch does not know, "
        "so boosted trains more slowly. Upgrade hyperbranch to mend that."
    )
    shared = "learning_rate", "max_leaf_nodes", "max_features", "min_samples_leaf", "random_state"
    slower = GradientBoostingClassifier(
        init="zero",
        n_estimators=rounds,
        max_depth=None,
        subsample=min(1.0, _SLOW_BOOSTER_ROWS / len(table)),
        **{name: booster.get_params()[name] for name in shared},
    ).fit(table, targets, weights)
    trees = [
        Trees.single(
            tree.max_depth,
            tree.children_left < 0,
            tree.children_left,
            tree.children_right,
            tree.feature,
            tree.threshold,
            slower.learning_rate * tree.value.ravel(),
        )
        for tree in (estimator.tree_ for estimator in slower.estimators_.ravel())
    ]
    return Trees.join(np.zeros(slower.estimators_.shape[1]), trees)


@kernel()
def _walk(
    table: Array,
    roots: Array,
    depths: Array,
    columns: Array,
    thresholds: Array,
    children: Array,
    values: Array,
    outputs: int,
) -> Array:
    """Sum the leaves that each row reaches. Rows walk in groups, so their memory reads overlap."""
    total = np.zeros((len(table), outputs))
    at = np.empty(_ROWS, np.uint32)
    for start in range(0, len(table), _ROWS):
        rows, sums = table[start : start + _ROWS], total[start : start + _ROWS]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(rows)):
                    node = at[row]
                    at[row] = children[node, np.uint32(rows[row, columns[node]] > thresholds[node])]
            output = tree % outputs
            for row in range(len(rows)):
                sums[row, output] += values[at[row]]
    return total

"""Gradient-boosted trees: grown by scikit-learn, kept as plain arrays, and run by a kernel."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from hyperbranch.data.stored import Array, Stored
from hyperbranch.runtime.compiled import kernel

_ROWS = 64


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
    def from_sklearn(cls, booster: Any) -> Self:
        """The trees of a fitted `HistGradientBoostingClassifier`, up to its best round."""
        rounds = booster._predictors
        if len(booster.validation_score_):
            rounds = rounds[: max(1, np.argmax(booster.validation_score_))]
        tables = [tree.nodes for trees in rounds for tree in trees]
        sizes = [len(table) for table in tables]
        roots = np.cumsum(sizes) - sizes
        nodes = np.concatenate(tables)
        children = np.stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)
        children = np.where(nodes["is_leaf"], np.arange(len(nodes)), children)
        return cls(
            baseline=booster._baseline_prediction.ravel().astype(np.float64),
            roots=roots.astype(np.uint32),
            depths=np.array([table["depth"].max() for table in tables], np.int64),
            columns=nodes["feature_idx"].astype(np.uint32),
            thresholds=nodes["num_threshold"].astype(np.float64),
            children=np.ascontiguousarray(children.T, np.uint32),
            values=nodes["value"].astype(np.float64),
        )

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
    validation: tuple[Array, Array] | None = None,
    weights: Array | None = None,
    **options: Any,
) -> Trees:
    """Boost trees on a finite table, until the validation table and targets stop gaining.

    `options` are those of scikit-learn's `HistGradientBoostingClassifier`.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier

    booster = HistGradientBoostingClassifier(
        early_stopping=validation is not None, random_state=seed % 2**32, **options
    )
    held_out = dict(zip(("X_val", "y_val"), validation or (), strict=False))
    with threadpool_limits(1, "openmp"):  # its sums round differently on more threads
        booster.fit(table.astype(np.float32, copy=False), targets, weights, **held_out)
    return Trees.from_sklearn(booster)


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
    """Several rows step through a tree together, so that their loads overlap."""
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

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from hyperbranch.models.trees import Trees, grow_trees


def rings(classes, rows=700, seed=0):
    table = np.random.default_rng(seed).normal(size=(rows, 5)).astype(np.float32)
    table[:, 1] = table[:, 1].round()  # values that fall on thresholds
    return table, (2 * np.hypot(table[:, 0], table[:, 1])).astype(int) % classes


@pytest.mark.parametrize("classes", [2, 4])
def test_kernel_gives_the_logits_of_scikit_learn(classes):
    table, targets = rings(classes)
    booster = HistGradientBoostingClassifier(max_iter=15).fit(table, targets)
    rows = np.concatenate([table, rings(classes, 131, seed=1)[0]])
    expected = booster.decision_function(rows).reshape(len(rows), -1)
    np.testing.assert_allclose(Trees.from_sklearn(booster).logits(rows), expected, atol=1e-12)


def test_trees_end_at_the_round_that_validates_best():
    table, targets = rings(2)
    noisy = targets ^ (np.random.default_rng(0).random(len(targets)) < 0.3)
    held = table[500:], noisy[500:]
    trees = grow_trees(table[:500], noisy[:500], seed=0, validation=held, n_iter_no_change=40)
    booster = HistGradientBoostingClassifier(max_iter=40).fit(table[:500], noisy[:500])
    losses = [
        np.logaddexp(0, np.where(held[1], -1, 1) * logits.ravel()).mean()
        for logits in booster.staged_decision_function(held[0])
    ]
    assert len(trees.roots) == np.argmin(losses) + 1 < 40

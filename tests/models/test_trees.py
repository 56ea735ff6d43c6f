import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from hyperbranch.models.trees import Trees, grow_trees


def rings(classes, rows=700, seed=0):
    """Few distinct values, so that scikit-learn by itself bins them as we do."""
    table = np.random.default_rng(seed).normal(size=(rows, 5)).astype(np.float32).round(1)
    return table, (2 * np.hypot(table[:, 0], table[:, 1])).astype(int) % classes


@pytest.mark.parametrize("classes", [2, 4])
def test_kernel_gives_the_logits_of_scikit_learn(classes):
    table, targets = rings(classes)
    booster = HistGradientBoostingClassifier(max_iter=15).fit(table, targets)
    expected = booster.decision_function(table).reshape(len(table), -1)
    found = grow_trees(table, targets, seed=0, max_iter=15).logits(table)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_the_mean_of_two_forests_gives_the_mean_of_their_logits():
    table, targets = rings(4)
    forests = [grow_trees(table[at::2], targets[at::2], seed=0, max_iter=5 + at) for at in (0, 1)]
    expected = np.mean([each.logits(table) for each in forests], axis=0)
    np.testing.assert_allclose(Trees.mean(forests).logits(table), expected, atol=1e-12)


def test_trees_end_at_the_round_that_validates_best():
    table, targets = rings(2)
    noisy = targets ^ (np.random.default_rng(0).random(len(targets)) < 0.3)
    trees = grow_trees(table, noisy, seed=0, validation=np.arange(700) >= 500, n_iter_no_change=40)
    booster = HistGradientBoostingClassifier(max_iter=40).fit(table[:500], noisy[:500])
    losses = [
        np.logaddexp(0, np.where(noisy[500:], -1, 1) * logits.ravel()).mean()
        for logits in booster.staged_decision_function(table[500:])
    ]
    assert trees.rounds == np.argmin(losses) + 1 < 40


def test_light_rows_get_bins_of_their_own():
    values = np.linspace(0, 1, 2_000)
    targets, weights = values > 0.9, np.where(values < 0.5, 100, 1)
    trees = grow_trees(
        values[:, None], targets, seed=0, weights=weights, max_iter=5, bins=20, l2_regularization=1
    )
    low, high = trees.logits(np.array([[0.85], [0.95]]))[:, 0]
    assert high > low


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("change", ["renamed", "reinterpreted"])
def test_trees_grow_when_scikit_learn_changes_its_private_attributes(
    monkeypatch, caplog, classes, change
):
    class Upgraded:
        """The public interface as it is, and the private trees gone or with another meaning."""

        def __init__(self, **options):
            self.booster = HistGradientBoostingClassifier(**options)

        def __getattr__(self, name):
            if name.startswith("_") and change == "renamed":
                raise AttributeError(name)
            value = getattr(self.booster, name)
            return value + 1 if name == "_baseline_prediction" else value

    monkeypatch.setattr("sklearn.ensemble.HistGradientBoostingClassifier", Upgraded)
    table, targets = rings(classes)
    unseen, expected = rings(classes, seed=1)
    logits = grow_trees(table[:, :2], targets, seed=0, max_iter=20).logits(unseen[:, :2])
    predicted = logits[:, 0] > 0 if classes == 2 else logits.argmax(axis=1)
    assert np.mean(predicted == expected) > 0.75
    assert "trains more slowly" in caplog.text

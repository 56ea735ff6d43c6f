import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score

import hyperbranch as hb
from hyperbranch.metrics.hime import hime_measures

TREE = hb.read_taxonomy([(at, (at - 1) // 2) for at in range(1, 15)])


def test_searches_follow_their_definitions():
    rng = np.random.default_rng(0)
    direct, scores = (
        csr_array(np.eye(15, dtype="f")[rng.integers(7, 15, 60)]),
        rng.integers(9, size=(60, 15)),
    )
    found, closed = (
        hime_measures(scores.__getitem__, TREE, direct, csr_array(direct.shape)),
        TREE.close(direct).toarray(),
    )
    ranks = (rankdata(-scores, axis=1) * closed).sum(axis=1) / closed.sum(axis=1)
    assert found["label_search"] == pytest.approx(1 - ranks.mean() / 15)
    assert found["node_search"] == pytest.approx(average_precision_score(closed, scores))


def test_descent_stops_at_the_first_wrong_child():
    direct, scores = (
        csr_array(np.eye(15, dtype="f")[[7]]),
        np.eye(15)[[1, 3, 8]].sum(axis=0, keepdims=True),
    )
    found = hime_measures(scores.__getitem__, TREE, direct, csr_array(direct.shape))
    assert found["hierarchical_classification"] == pytest.approx(2 / 3)

import numpy as np
import pytest

from hyperbranch.metrics.ranking import top_k


@pytest.mark.parametrize("k", [0, 1, 7, 256, 300, 1000])
def test_top_k_is_the_head_of_a_stable_sort(k):
    block = np.random.default_rng(k).integers(20, size=(5, 400)).astype(np.float32)
    block[block < 10] = -np.inf
    expected = [sorted(range(400), key=lambda column: -row[column])[:k] for row in block]
    assert top_k(block, k).tolist() == expected

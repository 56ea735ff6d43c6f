import numpy as np
import pytest
from scipy.stats import mannwhitneyu, rankdata
from sklearn.metrics import average_precision_score

from hyperbranch.metrics.links import auroc, average_precision
from hyperbranch.metrics.ranking import sampled_reciprocal_ranks


@pytest.mark.parametrize("levels", [1, 4, 10_000])
def test_auroc_and_average_precision_match_their_oracles_with_any_number_of_ties(levels):
    rng = np.random.default_rng(levels)
    scores = rng.integers(levels, size=300) / levels
    linked = rng.random(300) < 0.2 + scores / 2
    wins = mannwhitneyu(scores[linked], scores[~linked]).statistic
    assert auroc(linked, scores) == pytest.approx(wins / linked.sum() / (~linked).sum())
    expected = average_precision_score(linked, scores)
    assert average_precision(linked, scores) == pytest.approx(expected)


def test_a_score_that_is_not_a_number_ranks_last():
    assert auroc(np.array([True, True, False]), np.array([np.inf, -5, np.nan])) == 1


def test_each_link_is_ranked_among_the_wrong_entries_of_its_own_source():
    rng = np.random.default_rng(0)
    sources, scores = rng.integers(5, size=200), rng.integers(20, size=200) / 20
    linked, counts = rng.random(200) < 0.2, rng.integers(1, 4, size=200)
    ranks = []
    for at in np.flatnonzero(linked):
        wrong = (sources == sources[at]) & ~linked
        ranks.append(rankdata(-np.r_[scores[at], scores[wrong].repeat(counts[wrong])])[0])
    found = sampled_reciprocal_ranks(scores, linked, sources, counts)
    np.testing.assert_allclose(found, 1 / np.array(ranks))

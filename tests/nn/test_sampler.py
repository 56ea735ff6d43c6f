from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import hyperbranch as hb
from hyperbranch.nn.sampler import Sampler


@pytest.fixture(scope="module")
def graph():
    return hb.Graph.from_edges(np.random.default_rng(0).integers(3000, size=(30_000, 2)))


def test_sample_takes_each_neighbour_equally_often(graph):
    sampler, hub = Sampler(graph, np.zeros(graph.n_edges), "cpu"), graph.degrees.argmax()
    draws = (np.arange(graph.degrees[hub]) + 0.5) / graph.degrees[hub]
    taken = [sampler.sample(np.array([hub]), 3, np.array([draw])).sources[1:] for draw in draws]
    np.testing.assert_array_equal(
        np.sort(np.concatenate(taken)), graph.adjacency[[hub]].indices.repeat(3)
    )


def test_threads_can_share_a_sampler(graph):
    sampler, rng = Sampler(graph, np.zeros(graph.n_edges), "cpu"), np.random.default_rng(0)
    batches = [rng.permutation(graph.n_nodes)[:1000] for _ in range(200)]

    def neighbours(targets):
        block = sampler.complete(targets)
        return block.sources[block.neighbours.columns]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(neighbours, batches))
    assert all(map(np.array_equal, together, map(neighbours, batches)))


def test_hidden_edges_are_as_absent_as_in_a_graph_without_them(graph):
    rng = np.random.default_rng(0)
    curvature, kept = rng.choice([-1, 0.2, 0.7], graph.n_edges), rng.random(graph.n_edges) < 0.7
    sampler = Sampler(graph, curvature, "cpu")
    before = sampler.whole
    found = sampler.without(np.flatnonzero(~kept)).whole.neighbours
    expected = Sampler(graph.keep_edges(kept), curvature[kept], "cpu").whole.neighbours
    torch.testing.assert_close(vars(found), vars(expected))
    assert sampler.whole is before

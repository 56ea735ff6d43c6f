"""Data with nothing to learn gets no praise, and probabilities at the base rate."""

import logging

import networkx as nx
import numpy as np
import pytest

import hyperbranch as hb

SEEDS = range(6)


def random_classes(seed):
    rng = np.random.default_rng(seed)
    graph = hb.Graph.from_networkx(nx.gnm_random_graph(200, 600, seed=seed))
    model = hb.NodeClassifier("label-propagation", seed=seed, jobs=1)
    model.fit(graph, dict(enumerate(rng.integers(2, size=100))))
    return model.predict(best=20), 1 / 2


def random_links(seed):
    model = hb.LinkPredictor("pagerank", seed=seed, jobs=1)
    model.fit(nx.gnm_random_graph(100, 600, seed=seed))
    return model.predict(best=20), 60 / (100 * 99 / 2 - 600)


def random_labels(seed):
    rng = np.random.default_rng(seed)
    annotations = [(node, f"L{at}") for node, at in np.argwhere(rng.random((200, 20)) < 0.25)]
    model = hb.LabelPredictor("vote", seed=seed, jobs=1).fit(
        nx.gnm_random_graph(200, 800, seed=seed),
        [(f"L{at}", "all") for at in range(20)],
        annotations,
        split="random",
    )
    return model.predict(sorted({node for node, _ in annotations}), best=20), 0.5 / 15


@pytest.mark.parametrize("fit_noise", [random_classes, random_links, random_labels])
def test_noise_beats_nothing_is_warned_of_first_and_gets_the_base_rate(fit_noise, caplog):
    caplog.set_level(logging.INFO, "hyperbranch")
    praised = promising = 0
    for seed in SEEDS:
        caplog.clear()
        best, base_rate = fit_noise(seed)
        promising += best["probability"].mean() != pytest.approx(base_rate, rel=0.25)
        if "beats" in caplog.text:
            praised += 1
        else:
            assert caplog.text.index("does not beat the trivial") < caplog.text.index("Scores on")
    assert praised <= 1
    assert promising <= 1


def test_evaluation_does_not_warn_of_probabilities_that_it_never_gives(caplog):
    hb.evaluate("links", nx.gnm_random_graph(100, 600, seed=0), methods="pagerank", seeds=1, jobs=1)
    assert "base rate" not in caplog.text


@pytest.mark.slow
def test_auto_scores_coin_flips_at_chance_although_it_chooses_among_methods():
    settings = {"methods": ["khgcn", "label-propagation"], "epochs": 3}
    aurocs, promises = [], []
    for seed in SEEDS:
        rng, network = np.random.default_rng(seed), nx.gnm_random_graph(150, 450, seed=seed)
        graph = hb.read_graph(network, features=rng.normal(size=(150, 20)))
        model = hb.NodeClassifier(settings=settings, seed=seed, jobs=1)
        model.fit(graph, dict(enumerate(rng.integers(2, size=100))))
        aurocs.append(model.scores["auroc"][0])
        promises.append(model.predict(best=20)["probability"].mean())
    assert 0.42 < np.mean(aurocs) < 0.58
    assert np.mean(promises) < 0.62


def test_predict_repeats_the_warning_of_a_model_that_learned_nothing(cli, tmp_path):
    model = hb.LinkPredictor("pagerank").fit(nx.gnm_random_graph(100, 600, seed=0))
    model.save(path := tmp_path / "model.hb")
    assert "Do not rely on its predictions" in cli("predict", path, "--best", 2).err

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from hyperbranch.models.khime.learner import FusedLoss, KhimeLearner

MEMBERS = "khime", "kernel-ridge", "ease", "ease-closure", "spectral"


@pytest.mark.parametrize("space", ["lorentz", "euclidean"])
def test_fused_loss_and_its_gradient_are_autograds(fit, space, monkeypatch):
    monkeypatch.setattr("hyperbranch.models.khime.terms._CELLS_AT_ONCE", 1)
    fitted = fit("labels", "khime", {"space": space, "epochs": 2}).fitted
    network = fitted.members[0].model._network(fitted.problem)
    learner, context = KhimeLearner(network, np.random.default_rng(0)), network.context
    nodes = np.arange(30)
    direct = context.direct[nodes]
    shown = csr_array(direct.toarray() * (np.random.default_rng(0).random(direct.shape) < 0.5))
    closed = context.close(shown)
    features, targets = context.pair_features(nodes, closed), learner.targets(nodes, closed)
    terms = network.terms(nodes, shown, closed)
    assert targets.of_specific.sum() == pytest.approx(1)

    plain = learner.plain_loss(network(terms, features), targets)
    fused = FusedLoss.apply(targets, features, space == "euclidean", *terms)
    assert fused.item() == pytest.approx(plain.item(), rel=1e-5)
    found, expected = (torch.autograd.grad(3 * loss, terms) for loss in (fused, plain))
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-5)


def test_keeping_the_votes_changes_no_weight(fit, monkeypatch):
    def weights():
        return fit("labels", "khime", {"epochs": 2}).fitted.members[0].model.weights

    kept = weights()
    monkeypatch.setattr("hyperbranch.models.khime.learner.MAX_KEPT_VOTES", 0)
    np.testing.assert_equal(weights(), kept)


def test_kept_terms_give_the_networks_scores(fit):
    fitted = fit("labels", settings={"methods": "khime", "epochs": 2}).fitted
    model, problem, nodes = fitted.members[0].model, fitted.problem, np.array([5, 110, 2])
    network = model._network(problem)
    direct = network.context.direct[nodes]
    closed = network.context.close(direct)
    terms = network.terms(nodes, direct, closed)
    expected = network(terms, network.context.pair_features(nodes, closed)).detach().transpose(0, 1)
    np.testing.assert_allclose(
        replace(model, weights={}).heads(problem, nodes), expected, atol=1e-4
    )


def test_one_node_alone_gets_the_scores_that_it_has_among_all(fit):
    model = fit("labels", settings={"epochs": 2, "blend": dict.fromkeys(MEMBERS, 1)})
    for node in "n5", "n110":
        alone, among = model.predict([node]), model.predict().query("node == @node")
        np.testing.assert_allclose(alone["score"], among["score"], atol=1e-3)

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from hyperbranch.models.khime import inputs
from hyperbranch.models.khime.learner import FusedLoss, KhimeLearner
from hyperbranch.models.khime.model import Khime
from hyperbranch.models.khime.settings import KhimeSettings
from hyperbranch.training.run import Run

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
    features, targets = context.pair_features(nodes, closed), learner.targets(direct, closed)
    terms = network.terms(nodes, shown, closed)
    assert targets.of_specific.sum() == pytest.approx(1)

    plain = learner.plain_loss(network(terms, features), targets)
    fused = FusedLoss.apply(targets, features, space == "euclidean", *terms)
    assert fused.item() == pytest.approx(plain.item(), rel=1e-5)
    found, expected = (torch.autograd.grad(3 * loss, terms) for loss in (fused, plain))
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-5)


def test_a_refit_starts_from_the_first_fit_although_it_has_more_labels(fit):
    whole = fit("labels", "frequency").fitted.problem
    kept = whole.direct.toarray() * (whole.taxonomy.ids != "g0.1")
    part = replace(whole, direct=csr_array(kept, dtype=np.float32))
    first = Khime.fit(part, KhimeSettings(epochs=4, sharpness=1), Run())
    again = first.refit(whole, KhimeSettings(epochs=4, sharpness=1, learning_rate=1e-12), Run())
    assert len(again.labels) == len(first.labels) + 1
    assert len(again.history["loss"]) == 4 + 1
    nodes, common = np.arange(20), np.isin(again.labels, first.labels)
    np.testing.assert_allclose(
        again.heads(part, nodes).specific[:, common], first.heads(part, nodes).specific, atol=1e-4
    )


def test_aligning_undoes_a_rotation():
    rng = np.random.default_rng(0)
    earlier, rotation = rng.normal(size=(50, 6)), np.linalg.qr(rng.normal(size=(6, 6)))[0]
    np.testing.assert_allclose(inputs.aligned(earlier @ rotation, earlier), earlier, atol=5e-3)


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

import numpy as np
import pytest
import torch

import hyperbranch as hb
from hyperbranch.data.problems import LinkProblem
from hyperbranch.models.khgcn import defaults
from hyperbranch.models.khgcn.model import GnnLinks
from hyperbranch.models.khgcn.network import Encoder
from hyperbranch.models.khgcn.settings import GnnLinkSettings, GnnSettings
from hyperbranch.nn import sampler as sampling
from hyperbranch.ricci.curvature import edge_curvature


@pytest.fixture
def graph(groups):
    return hb.read_graph(groups / "edges.tsv", features=groups / "features.tsv")


@pytest.mark.parametrize("aggregation", ["curvatt", "degree", "mean"])
def test_blocks_and_full_samples_give_the_full_batch(graph, monkeypatch, aggregation):
    monkeypatch.setattr(sampling, "BLOCK_ENTRIES", 100)
    encoders = []
    for size in 0, 8:
        torch.manual_seed(0)
        settings = GnnSettings(
            layers=2, skip="linear", aggregation=aggregation, batch_size=size, neighbours=99
        )
        encoders.append(Encoder(graph, edge_curvature(graph), settings, "cpu"))
    whole, nodes = encoders[0].all_nodes(), np.array([5, 3, 90, 5])
    torch.testing.assert_close(encoders[1].all_nodes(), whole)
    z, rows = encoders[1].rows_for(nodes, np.random.default_rng(0))
    torch.testing.assert_close(z[rows], whole[nodes])


def test_large_graph_switches_to_mini_batches_with_a_notice(fit, monkeypatch, caplog):
    monkeypatch.setattr(defaults, "LARGE", 100)
    fit("links", "khgcn")
    assert "mini-batches" in caplog.text


def test_mini_batches_learn_the_classes(fit):
    assert fit("classes", "khgcn", {"batch_size": 16, "neighbours": 3}).scores["accuracy"][0] > 0.85


def test_resolved_settings_reproduce_the_fit_when_the_defaults_change(graph, monkeypatch):
    problem = LinkProblem(graph)
    stored = GnnLinks.resolve(problem, GnnLinkSettings(dim=4)).as_dict()
    assert stored.keys() == GnnLinkSettings.model_fields.keys()
    monkeypatch.setattr(defaults, "LARGE", 100)
    assert GnnLinks.resolve(problem, GnnLinkSettings(dim=4)).as_dict() != stored
    assert GnnLinks.resolve(problem, GnnLinkSettings(**stored)).as_dict() == stored

from dataclasses import replace

import geoopt
import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GATConv, GCNConv

import hyperbranch as hb
from hyperbranch.data.problems import LinkProblem
from hyperbranch.io.inputs import read_new_edges
from hyperbranch.metrics.links import auroc
from hyperbranch.models.khgcn import defaults, running
from hyperbranch.models.khgcn.learners import ClassLearner
from hyperbranch.models.khgcn.model import GnnClasses, GnnLinks
from hyperbranch.models.khgcn.network import Encoder
from hyperbranch.models.khgcn.settings import GnnClassSettings, GnnLinkSettings, GnnSettings
from hyperbranch.models.registry import parse_settings
from hyperbranch.nn import sampler as sampling
from hyperbranch.numerics.sampling import append_non_edges
from hyperbranch.ricci.curvature import edge_curvature
from hyperbranch.tasks.classes.evaluation import ClassProtocol
from hyperbranch.tasks.links.evaluation import LinkProtocol
from hyperbranch.training.run import Run


@pytest.fixture
def graph(groups):
    return hb.read_graph(groups / "edges.tsv", features=groups / "features.tsv")


@pytest.fixture
def problem(graph, groups):
    return ClassProtocol.read(graph, classes=groups / "classes.tsv").whole


def class_learner(problem, settings):
    torch.manual_seed(0)
    curvature = edge_curvature(problem.graph)
    sampler = sampling.Sampler(problem.graph, curvature, "cpu")
    return ClassLearner(Encoder(sampler, settings, input_classes=4), problem, curvature, settings)


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("aggregation", ["curvatt", "degree", "mean"])
def test_blocks_and_full_samples_give_the_full_batch(graph, monkeypatch, aggregation, residual):
    monkeypatch.setattr(sampling, "BLOCK_ENTRIES", 100)
    encoders = []
    for size in 0, 8:
        torch.manual_seed(0)
        settings = GnnSettings(
            layers=2,
            skip="linear",
            aggregation=aggregation,
            residual=residual,
            batch_size=size,
            neighbours=99,
        )
        encoders.append(Encoder(sampling.Sampler(graph, edge_curvature(graph), "cpu"), settings))
    whole, nodes = encoders[0].all_nodes(), np.array([5, 3, 90, 5])
    torch.testing.assert_close(encoders[1].all_nodes(), whole)
    z, rows = encoders[1].rows_for(nodes, np.random.default_rng(0))
    torch.testing.assert_close(z[rows], whole[nodes])


@pytest.mark.slow
def test_large_graph_switches_to_mini_batches_with_a_notice(fit, monkeypatch, caplog):
    monkeypatch.setattr(defaults, "LARGE", 100)
    fit("links", "khgcn")
    assert "mini-batches" in caplog.text


@pytest.mark.slow
def test_mini_batches_learn_the_classes(fit):
    assert fit("classes", "khgcn", {"batch_size": 16, "neighbours": 3}).scores["accuracy"][0] > 0.85


def test_resolved_settings_reproduce_the_fit_when_the_defaults_change(graph, monkeypatch):
    problem = LinkProblem(graph)
    stored = GnnLinks.resolve(problem, GnnLinkSettings(dim=4)).as_dict()
    assert stored.keys() == GnnLinkSettings.model_fields.keys()
    monkeypatch.setattr(defaults, "LARGE", 100)
    assert GnnLinks.resolve(problem, GnnLinkSettings(dim=4)).as_dict() != stored
    assert GnnLinks.resolve(problem, GnnLinkSettings(**stored)).as_dict() == stored


def test_homophily_constraint_follows_the_papers_formula(problem):
    settings = GnnClassSettings(dim=4, c=0.5, homophily=2, homophily_threshold=-0.1)
    learner, graph = class_learner(problem, settings), problem.graph
    close = graph.edges[edge_curvature(graph) > -0.1]
    assert 0 < len(close) < graph.n_edges
    pairs = append_non_edges(graph, close, np.random.default_rng(0))
    assert not graph.adjacency[*pairs[:, len(close) :]].any()

    z, ball = learner.encoder.all_nodes().double(), geoopt.PoincareBall(torch.tensor(0.5).double())
    squared = ball.dist(*ball.expmap0(z)[pairs.astype(int)]).square()
    linked = 1 / (((squared - 2) / 1).exp() + 1)
    constraint = -(linked[: len(close)].log().sum() + (1 - linked[len(close) :]).log().sum())
    logits = learner.decoder(z.float())[problem.train]
    classes = cross_entropy(logits, torch.tensor(problem.classes[problem.train]).long())
    found = learner(problem.train, np.random.default_rng(0))
    assert found.item() == pytest.approx((classes + 2 * constraint / len(close)).item(), rel=1e-4)


def test_nodes_own_class_reaches_neither_its_loss_nor_its_point(problem):
    settings, node = GnnClasses.resolve(problem, GnnClassSettings(residual=True)), problem.train[0]
    classes = problem.classes.copy()
    classes[node] = (classes[node] + 1) % 4
    first, second = (
        class_learner(each, settings).eval()
        for each in (problem, replace(problem, classes=classes))
    )
    masked = [
        each.encoder.all_nodes(each.input_classes(np.array([node]))) for each in (first, second)
    ]
    assert torch.equal(*masked)
    assert torch.equal(first.embed()[node], second.embed()[node])
    assert not torch.equal(first.embed(), second.embed())


@pytest.mark.slow
def test_auto_goes_deep_where_the_class_lies_three_hops_away(monkeypatch):
    monkeypatch.setattr(defaults, "DEPTHS", (3,))
    ring, x = np.arange(600), np.random.default_rng(0).normal(size=600)
    graph = hb.Graph.from_edges(np.c_[ring, np.roll(ring, 1)], features=x[:, None])
    classes = pd.DataFrame(
        {"node": ring, "class": (np.roll(x, 3) + np.roll(x, -3) > 0).astype(int)}
    )
    settings = {"methods": "khgcn", "epochs": 40}
    model = hb.NodeClassifier(settings=settings, jobs=1).fit(graph, classes)
    assert (model.config["khgcn"]["residual"], model.config["khgcn"]["layers"]) == (True, 3)
    assert model.scores["auroc"][0] > 0.85

    only_embeds = hb.NodeClassifier(settings=settings | {"methods": "logistic"}, jobs=1)
    assert not only_embeds.fit(graph, classes).config["khgcn"]["residual"]


def test_depths_are_limited_by_the_problems_size_and_the_users_choice(problem, monkeypatch):
    def depths(**given):
        return [each.layers for each in defaults.deeper(problem, GnnClassSettings(**given))]

    assert depths() == []
    monkeypatch.setattr(defaults, "FEWEST_FOR_DEPTH", 10)
    assert (depths(dim=8), depths(layers=2), depths(residual=False)) == ([3, 6, 12], [], [])
    monkeypatch.setattr(defaults, "MAX_WORK", 6 * (2 * problem.graph.n_edges + 16 * 120))
    assert depths() == [3, 6]


@pytest.mark.parametrize("method", ["gcn", "gat"])
def test_flat_rival_is_pytorch_geometrics_layer(graph, method):
    settings = parse_settings("links", method, {"layers": 1, "scaling": "none"})
    encoder = Encoder(sampling.Sampler(graph, np.zeros(graph.n_edges), "cpu"), settings)
    theirs, ours = GCNConv(6, 16) if method == "gcn" else GATConv(6, 4, 4), encoder.convolutions[0]
    theirs.lin.weight.data = encoder.first.weight.data.T
    theirs.bias.data = ours.bias.data = torch.randn(16)
    if method == "gat":
        attention = torch.stack([head.scores["attention"].weight.data for head in ours.heads], 1)
        theirs.att_dst.data, theirs.att_src.data = attention[:, None]
    edges = torch.tensor(np.array(graph.adjacency.nonzero())).long()
    torch.testing.assert_close(encoder.all_nodes(), theirs(torch.tensor(graph.features), edges))


@pytest.fixture
def twins(groups):
    """The edges and features of a copy of the graph, whose ids have a prefix."""
    edges, features = (
        pd.read_csv(groups / name, sep="\t", dtype=str, keep_default_na=False)
        for name in ("edges.tsv", "features.tsv")
    )
    edges, features = "twin " + edges, features.assign(node="twin " + features["node"])
    edges.loc[len(edges)] = "other", "007"  # some new node must touch the fitted graph
    features.loc[len(features)] = "other", *"000000"
    return edges, features


@pytest.mark.parametrize("settings", [{}, {"residual": True, "layers": 3, "class_masking": 0}])
def test_new_nodes_in_a_copy_of_the_graph_get_their_originals_classes(
    fit, graph, twins, tmp_path, settings
):
    fit("classes", "khgcn", settings).save(tmp_path / "model.hb")
    model, (edges, features) = hb.load(tmp_path / "model.hb"), twins
    found = model.predict(new_edges=edges, new_features=features, top="all")
    found["node"] = found["node"].str.removeprefix("twin ")
    both = found.merge(model.predict(graph.ids, top="all"), on=["node", "class"])
    assert len(both) == 120 * 4
    np.testing.assert_allclose(both["probability_x"], both["probability_y"], atol=1e-4)


def test_new_nodes_in_a_copy_of_the_graph_get_their_originals_links(graph, twins):
    problem = LinkProblem(graph)
    model = GnnLinks.fit(problem, GnnLinkSettings(epochs=5, free_vectors=False), Run())
    larger = read_new_edges(twins[0], problem, twins[1])
    twin = pd.Index(larger.graph.ids).get_indexer("twin " + graph.ids)
    expected = model.score_pairs(problem, graph.edges)
    np.testing.assert_allclose(model.score_pairs(larger, twin[graph.edges]), expected, atol=1e-3)


def test_free_vectors_cannot_serve_new_nodes(fit, twins):
    model = fit("classes", "khgcn", {"free_vectors": True})
    with pytest.raises(hb.InputError, match="cannot take new"):
        model.predict(new_edges=twins[0], new_features=twins[1])


@pytest.mark.parametrize("layers", [1, 3])
def test_new_node_gets_the_curvature_of_every_edge_that_reaches_it(fit, monkeypatch, layers):
    fitted = fit("classes", "khgcn", {"layers": layers, "hops": 1, "curvature": "forman"})
    new = {
        "new_edges": pd.DataFrame({"source": "new", "target": ["n4", "n5"]}),
        "new_features": pd.DataFrame({"node": ["new"]} | {f"f{i}": 0.5 for i in range(6)}),
    }
    found = fitted.predict(top="all", **new)
    sampler = running._grown_sampler

    def with_every_curvature(network, graph, settings, first_new):
        return sampler(network, graph, settings, 0)  # as if all nodes were new

    monkeypatch.setattr(running, "_grown_sampler", with_every_curvature)
    pd.testing.assert_frame_equal(fitted.predict(top="all", **new), found, rtol=1e-5)


def test_auto_keeps_the_best_so_far_when_a_deeper_network_diverges(monkeypatch, caplog):
    diverging = GnnClassSettings(residual=True, layers=1, epochs=12, learning_rate=1e30)
    monkeypatch.setattr(defaults, "deeper", lambda *given: [diverging])
    features = np.random.default_rng(0).normal(size=(500, 4))
    graph = hb.read_graph([(n, (n + 1) % 500) for n in range(500)], features=features)
    model = hb.NodeClassifier(settings={"methods": "khgcn", "epochs": 12}, jobs=1)
    assert not model.fit(graph, {n: n % 2 for n in range(500)}).config["khgcn"]["residual"]
    assert "diverged" in caplog.text


@pytest.mark.parametrize("jobs", [1, 4])
def test_auto_gives_up_the_deeper_networks_after_one_that_is_no_better(monkeypatch, jobs):
    useless = GnnClassSettings(residual=True, layers=1, epochs=2, learning_rate=1e-9)
    endless = GnnClassSettings(residual=True, layers=2, epochs=10**6, patience=10**6)
    monkeypatch.setattr(defaults, "deeper", lambda *given: [useless, endless])
    features = np.random.default_rng(0).normal(size=(500, 4))
    graph = hb.read_graph([(n, (n + 1) % 500) for n in range(500)], features=features)
    model = hb.NodeClassifier(settings={"methods": "khgcn"}, jobs=jobs)
    assert not model.fit(graph, dict(enumerate(features[:, 0] > 0))).config["khgcn"]["residual"]


@pytest.mark.slow
def test_masking_lifts_gcn_from_below_chance_on_a_tree(shared):
    graph = hb.read_graph(shared / "disease/edges.tsv", features=shared / "disease/features.tsv")
    problem, test = LinkProtocol.read(graph).split(0)
    found = []
    for given in {"skip": "add"}, {"skip": "add", "edge_masking": 0}:
        model = GnnLinks.fit(
            problem, parse_settings("links", "gcn", given | {"epochs": 200}), Run()
        )
        found.append(auroc(test.linked, model.score_pairs(problem, test.nodes)))
    assert found[0] > 0.6 > found[1]

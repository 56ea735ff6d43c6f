import logging

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import hyperbranch as hb
from hyperbranch.tasks import tuning

BRIEF = {"epochs": 10}


@pytest.fixture
def graph(groups):
    return hb.read_graph(groups / "edges.tsv", features=groups / "features.tsv")


@pytest.fixture
def classes(groups):
    table = pd.read_csv(groups / "classes.tsv", sep="\t", dtype=str, keep_default_na=False)
    return table.assign(split=np.repeat(["train", "train", "validation", "test"], 20))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "split", "settings"),
    [("auto", "test", BRIEF | {"rounds": 10}), ("khgcn", "validation", {"epochs": 1})],
)
def test_held_out_classes_are_never_trained_on(graph, classes, method, split, settings):
    spoilt = classes.assign(**{"class": classes["class"].mask(classes["split"] == split, "a")})
    first, second = (
        hb.NodeClassifier(method, settings=settings).fit(graph, table)
        for table in (classes, spoilt)
    )
    pd.testing.assert_frame_equal(first.embeddings(), second.embeddings())
    if split == "test":  # validation rows do calibrate
        pd.testing.assert_frame_equal(first.predict(), second.predict())


@pytest.mark.slow
def test_two_nodes_a_class_are_enough():
    karate = nx.karate_club_graph()
    clubs = dict(karate.nodes(data="club"))
    model = hb.NodeClassifier().fit(
        hb.Graph.from_networkx(karate), {node: clubs[node] for node in (0, 1, 32, 33)}
    )
    found = model.predict()
    assert (found["class"] == found["node"].map(clubs)).mean() > 0.85
    np.testing.assert_allclose(model.predict(top="all").groupby("node")["probability"].sum(), 1)


@pytest.mark.slow
def test_evaluation_of_classes_reports_accuracy_by_curvature(graph, classes):
    runs = hb.evaluate("classes", graph, classes=classes, methods="gcn", settings=BRIEF, seeds=2)
    assert runs[["method", "seed"]].values.tolist()[:3] == [["gcn", 0], ["gcn", 1], ["logistic", 0]]
    assert {"accuracy", "macro_f1", "accuracy_negative"} < set(runs)


@pytest.mark.slow
def test_best_links_are_the_best_of_all_missing_pairs(fit, graph):
    model, network = fit("links"), graph.to_networkx()
    pairs = [("n5", other) for other in nx.non_neighbors(network, "n5")]
    expected = model.predict(pairs=pairs).nsmallest(10, "rank")
    np.testing.assert_allclose(model.predict(["n5"])["score"], expected["score"], atol=1e-5)
    assert not any(
        network.has_edge(u, v) or u == v for u, v in model.predict()[["source", "target"]].values
    )


def test_best_classes_are_the_likeliest_of_the_nodes_that_had_none(fit, classes):
    model = fit("classes", "logistic")
    every = model.predict()
    expected = every[~every["node"].isin(classes["node"])].nlargest(7, "probability")
    pd.testing.assert_frame_equal(model.predict(best=7), expected.reset_index(drop=True))


@pytest.mark.parametrize("shares", [(0.8, 0.2), (0.7, 0.2, 0.1), (0.25,) * 4])
def test_fit_to_random_classes_warns_that_it_does_not_beat_the_majority(graph, caplog, shares):
    noise = np.random.default_rng(0).choice(len(shares), graph.n_nodes, p=shares)
    model = hb.NodeClassifier("logistic").fit(graph, dict(zip(graph.ids, noise, strict=True)))
    assert "does not beat the trivial rival, majority" in caplog.text
    assert ("auroc" in model.scores) == (len(shares) == 2)


@pytest.mark.parametrize(("task", "method"), [("classes", "logistic"), ("links", "pagerank")])
def test_model_that_learned_something_gets_no_warning(fit, caplog, task, method):
    fit(task, method)
    assert "trivial" not in caplog.text


def test_fit_to_random_edges_warns_that_it_does_not_beat_the_degrees(caplog):
    hb.LinkPredictor("pagerank").fit(nx.gnm_random_graph(100, 600, seed=0))
    assert "does not beat the trivial rival, degree-product" in caplog.text


def test_validation_links_reach_neither_training_nor_curvature(graph):
    rows = graph.ids[graph.edges].tolist()
    absent = list(nx.non_edges(graph.to_networkx()))[:40]
    held_out = [(*pair, 1) for pair in rows[::10]] + [(*pair, 0) for pair in absent]
    rest = hb.read_graph([row for at, row in enumerate(rows) if at % 10], nodes=graph.ids)
    fits = (
        hb.LinkPredictor("khgcn", settings=BRIEF).fit(each, validation=held_out)
        for each in (rows, rest)
    )
    pd.testing.assert_frame_equal(*(model.embeddings() for model in fits))


def test_auto_compares_on_a_sample_of_a_large_graph_and_passes_over_what_cannot_fit(
    fit, monkeypatch, caplog
):
    monkeypatch.setattr("hyperbranch.tasks.links.task.LARGE", 100)
    monkeypatch.setattr("hyperbranch.models.links.boosted.BoostedLinks.memory", lambda *_: 10**15)
    with caplog.at_level(logging.INFO, "hyperbranch"):
        fit("links")
    assert "On a sample" in caplog.text
    assert "Passing over boosted" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "method"), [("classes", "gcn"), ("links", "khgcn"), ("labels", "ease")]
)
def test_config_of_a_tuned_fit_repeats_its_ranking(fit, task, method):
    tuned = fit(task, method, tune=4)
    repeated = fit(task, method, tuned.config).predict()
    pd.testing.assert_frame_equal(repeated.iloc[:, :2], tuned.predict().iloc[:, :2])


def test_nodes_that_are_scored_in_turn_have_no_say_in_their_turns_tuning(monkeypatch):
    searched = []
    monkeypatch.setattr(
        tuning, "tune", lambda study, *_: searched.append(study.holdout) or {"hops": 2}
    )
    network = nx.gnm_random_graph(150, 600, seed=0)
    hb.NodeClassifier("label-propagation", tune=2).fit(network, {n: n % 2 for n in network})
    _, *turns = searched
    assert len(turns) == 3
    for number, turn in enumerate(turns):
        assert (turn.training.classes[turn.scoring[number]] == -1).all()


@pytest.mark.slow
def test_setting_goes_to_the_methods_that_have_it_and_is_never_lost(graph):
    settings = {"epochs": 2, "burn_in": 1, "lorentz": {"dim": 3}}
    runs = hb.evaluate("links", graph, methods="auto,lorentz", settings=settings, seeds=np.int64(1))
    assert runs["method"].tolist()[:2] == ["auto", "lorentz"]
    with pytest.raises(hb.InputError, match="auto does not train gcn"):
        hb.LinkPredictor(settings={"gcn": {"dim": 4}})


def test_ids_that_differ_by_a_space_stay_apart(tmp_path):
    model = hb.LinkPredictor("degree-product").fit(
        hb.Graph.from_networkx(nx.path_graph(["a ", "a", "b", "c"]))
    )
    assert model.predict(["a "], top=1).iloc[0, :2].tolist() == ["a ", "b"]
    model.report(tmp_path / "report.html")


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classes", "links"])
def test_fit_shows_what_each_source_adds_and_keeps_those_that_add(task, write, tmp_path):
    rng, group = np.random.default_rng(0), np.arange(200) % (10 if task == "links" else 3)
    same = np.argwhere(np.triu(group[:, None] == group, 1))
    first = same[rng.random(len(same)) < (0.2 if task == "links" else 0)]
    first = np.vstack([first, rng.permutation(200).reshape(-1, 2)])
    second = np.vstack([first[::2], same[rng.random(len(same)) < 0.3]])
    networks = [
        write(name, "".join(f"{u}\t{v}\n" for u, v in edges))
        for name, edges in {"useful.tsv": second, "one-edge.tsv": second[:1]}.items()
    ]
    graph = hb.read_graph(first.astype(str).tolist(), networks=networks)
    if task == "classes":
        model = hb.NodeClassifier("logistic").fit(graph, {n: group[int(n)] for n in graph.ids})
    else:
        model = hb.LinkPredictor("boosted", settings={"rounds": 15}).fit(graph)
    model.save(tmp_path / "model.hb")
    model = hb.load(tmp_path / "model.hb")
    gains = model.source_gains.set_index("source")
    assert (gains.loc["useful.tsv"] > 0.05).all()
    assert not (gains.loc["one-edge.tsv"].abs() > 0.05).any()
    kept = [source.name for source in model.fitted.problem.graph.sources]
    assert kept == gains.dropna().index.tolist()
    if task == "links":
        table, edges = model.predict(), set(map(frozenset, second.astype(str)))
        expected = [frozenset(pair) in edges for pair in table[["source", "target"]].values]
        assert table["support"].str.contains("an edge in useful.tsv").tolist() == expected


@pytest.mark.slow
def test_random_text_gets_no_weight_for_classes(graph, groups, classes, caplog):
    classes = classes.assign(split=np.repeat(["train", "validation"], 40))
    words = np.random.default_rng(0).integers(30, size=(graph.n_nodes, 6))
    text = {
        node: " ".join(map("w{}".format, row)) for node, row in zip(graph.ids, words, strict=True)
    }
    noisy = hb.read_graph(groups / "edges.tsv", features=groups / "features.tsv", text=text)
    with caplog.at_level(logging.INFO, "hyperbranch"):
        plain, found = (hb.NodeClassifier("logistic").fit(each, classes) for each in (graph, noisy))
    assert "no weight" in caplog.text
    pd.testing.assert_frame_equal(found.predict(), plain.predict())

"""Links between kinds, with directions, and over time."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import hyperbranch as hb
from hyperbranch.data.links import Links
from hyperbranch.models.links.columns import ColumnConstants, PairColumns
from hyperbranch.models.links.negatives import draw_negatives
from hyperbranch.numerics.sampling import sample_non_edges
from hyperbranch.tasks.links import ranking
from hyperbranch.tasks.plan import Plan
from hyperbranch.training.run import Run

ENDS = ["source", "target"]
QUICK = {"rounds": 20, "examples": 300, "components": 4}


def drugs():
    """Each of 60 drugs binds about half of the 8 targets of its family."""
    rng = np.random.default_rng(0)
    pairs = [(d, t) for d, t in product(range(60), range(40)) if d % 5 == t % 5]
    rows = [(f"d{d}", f"t{t}") for d, t in pairs if rng.random() < 0.5]
    return pd.DataFrame(rows, columns=["drug", "target"])


def messages():
    """Random messages, one a day. Half are answered 20 days later."""
    rng = np.random.default_rng(0)
    rows = [(*rng.choice(80, 2, replace=False), day) for day in range(900)]
    rows += [(v, u, day + 20) for u, v, day in rows[:-20] if rng.random() < 0.5]
    table = pd.DataFrame(rows, columns=[*ENDS, "date"]).astype(dict.fromkeys(ENDS, str))
    return table.assign(date=pd.to_datetime(table["date"], unit="D").dt.strftime("%Y-%m-%d"))


def pairs_of(table):
    return set(map(tuple, table.iloc[:, :2].values))


def holdout_of(model):
    task = model.definition
    return task.split(model.fitted.problem, Plan.of(task.lineup, model.method, {}), Run())


@pytest.fixture(scope="module")
def walk():
    return hb.LinkPredictor("three-step-walk").fit(drugs())


def test_every_possible_pair_is_ranked_and_no_other(walk):
    table = drugs()
    missing = set(product(table["drug"], table["target"])) - pairs_of(table)
    assert pairs_of(walk.predict(top="all")) == missing | {pair[::-1] for pair in missing}
    links = walk.fitted.problem.links
    assert links.n_candidates == len(missing)
    for count in 50, 10**6:
        drawn = links.graph.ids[sample_non_edges(links, count, np.random.default_rng(0))]
        assert len(set(map(tuple, drawn)) & missing) == min(count, len(missing))
    assert "resource-allocation" not in set(walk.scores["method"])


def test_pair_of_kinds_that_never_links_has_no_chance(walk, caplog):
    table = walk.predict(pairs=[("d0", "d5"), ("d0", "t1")])
    assert (table["probability"] > 0).tolist() == [False, True]
    assert "never link, such as d0 d5" in caplog.text


def test_among_keeps_the_ranking_of_those_targets(walk):
    among = ["t0", "t5", "t10", "t11", "d3"]
    every = walk.predict(["d0", "d1"], top="all")
    expected = every[every["target"].isin(among)].groupby("source").head(2)
    found = walk.predict(["d0", "d1"], among=among, top=2)
    assert found[ENDS].values.tolist() == expected[ENDS].values.tolist()


@pytest.mark.parametrize("directed", [False, True])
def test_three_step_walk_is_its_matrix_product(directed):
    table = messages()[ENDS][:300]
    model = hb.LinkPredictor("three-step-walk").fit(table, directed=directed)
    ids = pd.Index(np.unique(table))
    links = np.zeros((len(ids),) * 2)
    links[ids.get_indexer(table["source"]), ids.get_indexer(table["target"])] = 1
    links = links if directed else np.maximum(links, links.T)
    outward, inward = (np.maximum(links.sum(axis), 1) for axis in (1, 0))
    paths = (links * inward**-0.6) @ (links.T * outward**-0.6) @ links
    expected = np.log(paths * np.outer(outward, inward) ** -0.1 + 1e-4)
    rows = model.predict(top="all")
    assert len(rows) == (links == 0).sum() - len(ids)
    for found in rows, model.predict(pairs=rows[ENDS]):
        places = tuple(ids.get_indexer(found[end]) for end in ENDS)
        np.testing.assert_allclose(found["score"], expected[places], atol=1e-4)


def test_support_names_a_true_path_of_three_steps(walk):
    targets = drugs().groupby("drug")["target"].agg(set)
    table = walk.predict(list(targets.index[:20]), top=1)
    parts = table["support"].str.extract(r"shares (\d+) targets? with (\w+), which links to (\w+)")
    for (source, target), (count, other, named) in zip(
        table[ENDS].values, parts.values, strict=True
    ):
        assert named == target
        assert target in targets[other]
        assert int(count) == len(targets[source] & targets[other])


@pytest.mark.parametrize(
    "method", ["degree-product", "resource-allocation", "pagerank", "node2vec"]
)
def test_each_direction_has_its_own_score(method):
    rng = np.random.default_rng(0)
    rows = [sorted(rng.choice(30, 2, replace=False)) for _ in range(200)]
    model = hb.LinkPredictor(method).fit(rows, directed=True)
    forward, backward = model.predict(pairs=[(1, 28), (28, 1)])["score"]
    assert forward > backward
    every = model.predict(top="all")
    asked = model.predict(pairs=every[ENDS])
    np.testing.assert_allclose(asked["score"], every["score"], atol=1e-4)


@pytest.mark.parametrize("directed", [False, True])
def test_split_by_date_leaves_nothing_of_the_future(directed):
    table = messages()
    table.loc[len(table)] = "newcomer", "1", table["date"].max()
    holdout = holdout_of(hb.LinkPredictor("recent-activity").fit(table, directed=directed))
    earlier, day = holdout.training.links, holdout.description.split(" on ")[1][:10]

    def named(pairs):
        return set(map(tuple if directed else frozenset, pairs))

    past, future = (named(table[ENDS][(table["date"] < day) == old].values) for old in (1, 0))
    ids, parts = earlier.graph.ids, (holdout.scoring, holdout.training.validation)
    assert named(ids[earlier.pairs]) == past
    assert len(earlier.graph.events.time) == (table["date"] < day).sum()
    held = named(np.vstack([ids[part.nodes[part.linked]] for part in parts]))
    assert held == {pair for pair in future - past if "newcomer" not in pair}
    assert not any("newcomer" in ids[part.nodes] for part in parts)


def test_recent_and_repeated_events_count_for_more():
    table = messages()
    first, last = table["date"].min(), table["date"].max()
    extra = [("1", "old", first)] * 3 + [("1", "once", last)] + [("1", "often", last)] * 3
    table = pd.concat([table, pd.DataFrame(extra, columns=table.columns)])
    model = hb.LinkPredictor("recent-activity").fit(table)
    ranked = model.predict(["2"], among=["old", "once", "often"])
    assert ranked["target"].tolist() == ["often", "once", "old"]


@pytest.mark.slow
def test_boosted_learns_that_recent_messages_are_answered_and_survives_saving(tmp_path):
    table = messages()
    model = hb.LinkPredictor("boosted", settings=QUICK).fit(table, directed=True)
    model.save(tmp_path / "model.hb")
    best = hb.load(tmp_path / "model.hb").predict(best=8)
    pd.testing.assert_frame_equal(best, model.predict(best=8))
    newest = pairs_of(table.sort_values("date").tail(100)[ENDS[::-1]])
    assert len(pairs_of(best) & newest) >= 7


@pytest.mark.slow
def test_boosted_random_learns_the_shape_of_a_dated_network_and_places_its_newest_nodes():
    table = drugs().sample(frac=1, random_state=0)
    table.loc[-1], table.loc[-2] = ("new", "t0"), ("new", "t5")
    table["date"] = pd.date_range("2020-01-01", periods=len(table))
    model = hb.LinkPredictor("boosted-random", settings=QUICK).fit(table)
    assert all(int(name[1:]) % 5 == 0 for name in model.predict(["new"], top=3)["target"])
    assert model.fitted.members[0].model.coordinates.any(axis=1).all()


@pytest.mark.parametrize(
    "graph", [lambda: hb.read_graph(drugs()), lambda: hb.read_graph(messages(), directed=True)]
)
def test_drawn_non_edges_stand_for_all_candidates(graph):
    links, rng = Links(graph()), np.random.default_rng(0)
    coordinates = rng.normal(size=(links.graph.n_nodes, 4))
    columns = PairColumns(links.graph, coordinates, [], None, None, ColumnConstants())
    _, weights = draw_negatives(links, links, columns, 20_000, rng)
    assert weights.sum() == pytest.approx(links.n_candidates, rel=0.05)


def test_later_release_is_scored_as_predict_ranks_it():
    table = messages().sort_values("date")
    old = table[:1_100]
    options = {"methods": "reciprocity", "seeds": 1, "directed": True}
    scores = hb.evaluate("links", old, later=table, **options).set_index("method")
    listed = pairs_of(hb.LinkPredictor("reciprocity").fit(old, directed=True).predict())
    added = pairs_of(table) - pairs_of(old)
    assert scores["recall@10"]["reciprocity"] == pytest.approx(len(added & listed) / len(added))
    assert {"recent-activity", "three-step-walk"} < set(scores.index)
    with pytest.raises(hb.InputError, match="adds no edge"):
        hb.evaluate("links", table, later=old, **options)


def test_split_is_random_on_request_and_by_date_only_with_dates():
    model = hb.LinkPredictor("degree-product")
    assert "hidden edges" in model.fit(messages(), split="random").fitted.held_out
    with pytest.raises(hb.InputError, match="the edges have no dates"):
        model.fit(drugs(), split="date")
    with pytest.raises(hb.InputError, match="no newest tenth"):
        model.fit(messages().assign(date="2020-01-01"), split="date")


def test_best_links_start_with_the_first_kind_unless_others_are_asked_about(walk):
    assert set(walk.predict(best=100)["source"].str[0]) == {"d"}
    assert set(walk.predict(["t0", "t1"], best=10)["source"]) <= {"t0", "t1"}


@pytest.mark.parametrize("is_informed", [True, False])
def test_best_links_of_many_nodes_are_found_among_the_promising(is_informed, monkeypatch, caplog):
    network = nx.powerlaw_cluster_graph(1_000, 3, 0.5, seed=0)
    model = hb.LinkPredictor("three-step-walk").fit(network)
    expected = set(map(frozenset, pairs_of(model.predict(best=50))))
    monkeypatch.setattr(ranking, "_MANY_NODES", 100)
    monkeypatch.setattr(ranking, "_FEWEST_TRACKED", 50)
    if not is_informed:
        noise = np.random.default_rng(0).permutation(1_000)
        monkeypatch.setattr(ranking.Ranker, "_by_promise", lambda *_: noise)
    with caplog.at_level("INFO", "hyperbranch"):
        found = set(map(frozenset, pairs_of(model.predict(best=50))))
    assert len(found & expected) >= (48 if is_informed else 50)
    assert ("most promising nodes of 1,000" in caplog.text) == is_informed

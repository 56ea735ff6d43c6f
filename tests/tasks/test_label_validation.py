"""Splits by date, later releases, and the blend that validation chooses."""

import json
import logging
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import hyperbranch as hb
from hyperbranch.data.splits import stand_ins
from hyperbranch.io.inputs import read_labelling
from hyperbranch.tasks.labels.hidden import Draw
from hyperbranch.tasks.labels.pairs import _best_below


@pytest.fixture(scope="module")
def dated(groups):
    """The groups' annotations, and then a tenth more that follow no pattern."""
    rng = np.random.default_rng(0)
    old = pd.read_csv(groups / "annotations.tsv", sep="\t", dtype=str, keep_default_na=False)
    old["date"] = [f"2010-{month:02}-01" for month in rng.integers(1, 13, len(old))]
    rows = [
        (f"n{n}", f"g{(n + rng.integers(1, 4)) % 4}.{n % 3}", "2020-06-15") for n in range(3, 25)
    ]
    return pd.concat([old, pd.DataFrame(rows, columns=old.columns)], ignore_index=True)


@pytest.fixture
def given(groups):
    return {"graph": groups / "edges.tsv", "taxonomy": groups / "taxonomy.tsv"}


def test_fit_scores_the_newest_annotations_and_names_the_cut_off(given, dated, caplog):
    caplog.set_level(logging.INFO, "hyperbranch")
    by_date = hb.LabelPredictor("vote").fit(**given, annotations=dated)
    assert "dated 2020-06-15 or later: 22 on nodes that have other annotations" in caplog.text
    assert "much harder" not in caplog.text
    at_random = hb.LabelPredictor("vote").fit(**given, annotations=dated, split="random")
    assert "much harder" in caplog.text
    assert by_date.scores["mrr"][0] < 0.5 * at_random.scores["mrr"][0]
    assert by_date.predict(["n3"])["known_labels"][0] == 3  # the refit has them all


def test_undated_annotations_are_said_to_make_the_scores_generous(given, dated, caplog):
    caplog.set_level(logging.INFO, "hyperbranch")
    hb.LabelPredictor("frequency").fit(**given, annotations=dated)
    assert "generous" not in caplog.text
    partly = dated.assign(date=dated["date"].mask(dated.index < 20, ""))
    hb.LabelPredictor("frequency").fit(**given, annotations=partly)
    assert "generous: undated" in caplog.text


def test_one_bulk_date_falls_back_on_the_grouped_split_and_says_so(given, dated, caplog):
    caplog.set_level(logging.INFO, "hyperbranch")
    bulk = dated.assign(date="2020-01-01")
    hb.LabelPredictor("vote").fit(**given, annotations=bulk)
    assert "cannot be split by date" in caplog.text
    for rows, cause in (bulk, "bulk updates"), (dated.drop(columns="date"), "no date column"):
        with pytest.raises(hb.InputError, match=cause):
            hb.LabelPredictor("vote").fit(**given, annotations=rows, split="date")


@pytest.mark.slow
def test_later_release_scores_what_it_adds_and_keeps_the_training_rows(given, dated, caplog):
    later = dated.drop(columns="date")
    run = {"methods": "vote", "seeds": 1, "annotations": later[:200], **given}
    added = hb.evaluate("labels", later=later, **run)
    expected = hb.evaluate("labels", test=later[200:], **run)
    assert "later=" not in caplog.text
    pd.testing.assert_series_equal(added["mrr"], expected["mrr"])
    by_date = hb.evaluate("labels", **run | {"annotations": dated})
    assert by_date["mrr"][0] == added["mrr"][0]

    hb.evaluate("labels", test=later[20:], **run)
    assert "180 of the 200 training annotations are test rows too" in caplog.text
    assert "later=" in caplog.text
    with pytest.raises(hb.InputError, match="adds nothing"):
        hb.evaluate("labels", later=later[:200], **run)


@pytest.mark.slow
def test_evaluate_prints_one_row_a_method_on_a_terminal_alone(cli, inputs, monkeypatch):
    command = "evaluate", *inputs["labels"], "--method", "vote", "--seeds", 1
    assert cli(*command).out.startswith("method\tmetric\tmean\tstd\tseconds\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    heading, *rows = cli(*command).out.splitlines()
    assert heading.split()[:4] == ["mrr", "hits@10", "fmax", "label_ap"]
    assert [row.split()[0] for row in rows[:2]] == ["vote", "frequency"]
    assert "label_ap_11-30" in json.loads(cli(*command, "--json").out)["results"][0]["metrics"]


def test_task_in_which_all_nodes_have_one_label_gets_a_warning_and_no_score(given, caplog):
    annotations = [(f"n{n}", "g0.0") for n in range(3, 90)]
    model = hb.LabelPredictor("vote").fit(**given, annotations=annotations)
    assert "Every annotated node has the same labels" in caplog.text
    assert "fmax" not in model.scores
    scores = hb.evaluate("labels", **given, annotations=annotations, methods="vote", seeds=1)
    assert "fmax" not in scores


@pytest.mark.slow
def test_blend_is_no_worse_than_its_best_member_on_test_data():
    """Rare labels come in pairs, which EASE sees. The other members know only what is common."""
    rng = np.random.default_rng(0)
    popularity = 1 / np.arange(1, 61)
    drawn = [rng.choice(60, 4, False, popularity / popularity.sum()) for _ in range(700)]
    annotations = [(n, f"{twin}{i}") for n in range(700) for i in drawn[n] for twin in "ab"]
    scores = hb.evaluate(
        "labels",
        [(n, (n + 1) % 700) for n in range(700)],
        taxonomy=[(f"{twin}{i}", "root") for i in range(60) for twin in "ab"],
        annotations=annotations,
        settings={"epochs": 2},
        seeds=1,
    ).set_index("method")
    assert scores["mrr"]["ease"] > 2 * scores["mrr"]["frequency"]
    assert (scores.loc["auto", ["mrr", "fmax"]] >= 0.97 * scores[["mrr", "fmax"]].max()).all()


@pytest.mark.slow
def test_taxon_filters_the_test_table_too(cli, inputs, write):
    test = write("test.tsv", "node\tlabel\ttaxon\nn4\tg1.0\t9606\nn5\tg2.0\t10090\n")
    options = "--test", test, "--taxon", 9606, "--method", "vote", "--seeds", 1
    told = cli("evaluate", *inputs["labels"], *options).err
    assert "test.tsv: dropped 1 row: an organism other than taxon 9606" in told


def test_filter_by_probability_is_refused_where_there_is_none(given):
    model = hb.LabelPredictor("vote").fit(**given, annotations=[("n3", "g0.0")])
    assert model.predict(["n4"])["probability"].isna().all()
    with pytest.raises(hb.InputError, match="no probability"):
        model.predict(best=5, min_probability=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_sampled_label_scores_as_the_best_of_its_nodes_labels_below_it(seed):
    rng, size = np.random.default_rng(seed), 12
    edges = [(f"t{child}", f"t{rng.integers(child)}") for child in [*range(1, size)] * 2]
    ancestors = hb.read_taxonomy(sorted(set(edges))).ancestors
    nodes, labels = np.nonzero(rng.random((8, size)) < 0.6)
    scores = np.where(rng.random(len(nodes)) < 0.3, -np.inf, rng.normal(size=len(nodes)))

    is_below = (ancestors.toarray()[labels][:, labels] > 0) & (nodes[:, None] == nodes)
    expected = np.where(is_below, scores[:, None], -np.inf).max(axis=0)
    found = _best_below(nodes, labels, scores, ancestors.indptr, ancestors.indices)
    assert (expected > scores).any()
    np.testing.assert_array_equal(found, expected)


def four_communities(labels_a_node):
    """Each community has three labels, of which a node has some. The last 100 nodes have none."""
    rng, community = np.random.default_rng(0), np.arange(600) % 4
    chances = np.where(community[:, None] == community, 0.05, 0.002)
    edges = np.argwhere(np.triu(rng.random(chances.shape) < chances, 1)).tolist()
    taxonomy = [(f"g{c}.{at}", f"g{c}") for c in range(4) for at in range(3)]
    taxonomy += [(f"g{c}", "all") for c in range(4)]
    annotations = [
        (node, f"g{node % 4}.{at}")
        for node in range(500)
        for at in rng.permutation(3)[:labels_a_node]
    ]
    return edges, taxonomy, annotations


def test_where_each_node_has_one_label_a_second_one_is_unlikely():
    model = hb.LabelPredictor("vote").fit(*four_communities(1))
    assert model.predict(range(500), top=1)["probability"].max() < 0.01
    assert (model.predict(best=50)["known_labels"] == 0).all()


def test_stand_ins_calibrate_unannotated_nodes_where_the_split_empties_few():
    rows = hb.LabelPredictor("vote").fit(*four_communities(2)).predict(range(500, 600), top="all")
    rows = rows[rows["label"].str.contains(".", regex=False)]
    is_own = rows["label"].str[1].astype(int) == rows["node"].astype(int) % 4
    assert rows["exact_probability"][is_own].mean() > 5 * rows["exact_probability"][~is_own].mean()


def test_stand_ins_leave_the_share_of_gaining_nodes_as_it_was():
    """Of the nodes that keep one annotation, half have lost another."""
    annotations = [(n, f"L{at}") for n in range(3_000) for at in range(1 + n % 3)]
    chain = hb.read_graph([(n, n + 1) for n in range(2_999)])
    problem = read_labelling(chain, [(f"L{at}", "all") for at in range(3)], annotations)
    has_two = np.diff(problem.direct.indptr) == 2
    hidden = csr_array(problem.direct.toarray() * has_two[:, None] * (problem.taxonomy.ids == "L1"))
    draw = Draw(hidden, stand_ins(problem, hidden, 400, np.random.default_rng(0)))
    stays = np.diff(draw.whole_nodes.indptr) == 0
    gaining, others = stays & has_two, stays & (np.diff(problem.direct.indptr) == 1)
    weights = draw.node_weights(problem.direct)
    assert gaining.sum() > 1.2 * others.sum()
    assert weights[gaining].sum() == pytest.approx(weights[others].sum())

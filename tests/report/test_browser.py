"""The pages as users meet them. These share one file, so that one worker starts the browsers."""

from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

import hyperbranch as hb
from hyperbranch.geometry import Poincare
from hyperbranch.io.write import write_table
from hyperbranch.report import document
from hyperbranch.report.page import write_page
from hyperbranch.report.parts import Choice, Network, Table, histogram

pytestmark = pytest.mark.slow

PHONE = (380, 700)
RELEASED = Path(__file__).parents[1] / "released" / "version-1"
MARKUP = ["<b>é</b>", "</script><i id='injected'>x</i>", "a&amp;b #%41", "<!--", "{{ 7 }}", "=1+2"]


def address(**selection):
    return "#" + urlencode(selection)


def numbers(browser, selector="#details .prediction .number"):
    return [float(text) for text in browser.texts(selector)]


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    def write(model):
        model.page = tmp_path_factory.mktemp("report") / "report.html"
        model.report(model.page)
        return model

    return write


@pytest.fixture(scope="session")
def edges(groups):
    return pd.read_csv(groups / "edges.tsv", sep="\t", dtype=str, keep_default_na=False)


@pytest.fixture(scope="session")
def neighbours(edges):
    both = pd.concat([edges, edges.set_axis(["target", "source"], axis=1)])
    return both.groupby("source")["target"].agg(set)


@pytest.fixture(scope="session")
def labels(report, groups):
    """The labels g0.0 and g1.0 are both named "twin"."""
    terms = [("all", "all", "")] + [(f"g{g}", f"group {g}", "is_a: all") for g in range(4)]
    terms += [
        (f"g{g}.{i}", "twin" if g < 2 and i == 0 else f"leaf {g}.{i}", f"is_a: g{g}")
        for g in range(4)
        for i in range(3)
    ]
    obo = groups / "named.obo"
    obo.write_text("".join("[Term]\nid: {}\nname: {}\n{}\n\n".format(*term) for term in terms))
    model = hb.LabelPredictor(settings={"epochs": 6}, jobs=1)
    return report(model.fit(groups / "edges.tsv", obo, groups / "annotations.tsv"))


@pytest.fixture(scope="session")
def links(report, fit):
    return report(fit("links", "khgcn"))


@pytest.fixture(scope="session")
def classes(report, edges):
    """Its classes are the digits 0 to 3."""
    known = {f"n{node}": node % 4 for node in range(3, 80)}
    return report(hb.NodeClassifier("khgcn", settings={"epochs": 12}, jobs=1).fit(edges, known))


def test_verdict_gives_the_score_and_the_best_simple_rival(browser, labels):
    browser.open(labels.page)
    scores = labels.scores.set_index("method")["mrr"]
    rivals = scores[scores.index.isin(["frequency", "vote", "spectral", "ease"])]
    assert (
        f"{scores['auto']:.3f} MRR, against {rivals.max():.3f} for the simple rival "
        f"{rivals.idxmax()}"
    ) in browser.text("#verdict")
    marked = {row[0].split()[0] for row in browser.rows("#scores") if "simple rival" in row[0]}
    assert marked >= set(rivals.index)
    assert "khime" not in marked


def test_best_predictions_sort_filter_and_save(browser, labels):
    browser.open(labels.page)
    head, *saved = browser.save_csv("#best button")
    browser.type("#best input", "leaf degree>=9")
    browser.click("#best th button", "degree")
    kept = pd.DataFrame(browser.save_csv("#best button")[1:], columns=head)
    everything = pd.DataFrame(saved, columns=head)
    wanted = (everything["name"] + everything["support"]).str.contains("leaf")
    wanted &= everything["degree"].astype(int) >= 9
    assert 0 < len(kept) == wanted.sum() < len(everything)
    assert kept["degree"].astype(int).is_monotonic_decreasing
    browser.click("#best tbody a")
    assert browser.text("#details h3") == kept["node"][0]
    assert browser.text("#details .open .name").startswith(kept["name"][0])


def test_address_serves_back_forward_and_reload(browser, labels):
    browser.open(labels.page, "#node=007")
    browser.type("#search", "7", Keys.ENTER)
    assert browser.driver.current_url.endswith("#node=7")
    for move, node in ("back", "007"), ("forward", "7"), ("refresh", "7"):
        getattr(browser.driver, move)()
        browser.wait(lambda node=node: browser.text("#details h3") == node)
    browser.open(labels.page, "#node=absent")
    assert "nothing with the id absent" in browser.text("#details")


def test_label_leads_to_its_candidates_prediction_and_the_evidence(
    browser, labels, groups, neighbours
):
    annotations = pd.read_csv(groups / "annotations.tsv", sep="\t", dtype=str, na_filter=False)
    known = set(annotations["node"][annotations["label"].str.startswith("g2")])
    browser.open(labels.page, "#label=g2")
    assert browser.texts(".lineage li") == ["all", "group 2"]
    browser.click("#details button", "… show all")
    assert set(browser.texts("#details > p:last-of-type a")) == known
    expected = labels.predict(labels=["g2"], top=10)
    assert browser.texts(".prediction .name") == expected["node"].tolist()
    assert browser.texts(".prediction > .small") == list(filter(None, expected["support"]))
    browser.click("#details button", "Show all")
    for node in expected["node"].iloc[[0, -1]]:
        browser.click(f".prediction > a[href='{address(node=node, label='g2')}']")
        assert (browser.text("#details h3"), browser.text(".open .name")) == (node, "group 2")
        assert set(browser.texts(".star .supporter title")) == neighbours[node] & known
        assert numbers(browser) == sorted(numbers(browser), reverse=True)
        browser.driver.back()
        browser.wait(lambda: browser.text("#details h3") == "group 2")
        browser.click("#details button", "Show all")


def test_search_counts_its_matches_and_tells_namesakes_apart(browser, labels):
    browser.open(labels.page)
    browser.type("#search", "n1")
    assert browser.text(".results [role=status]") == "8 of 30 matches"
    browser.click(".results button", "Show all")
    assert browser.count(".results a") == 30
    browser.type("#search", "twin")
    assert browser.texts(".results a") == ["twin (group 0) label g0.0", "twin (group 1) label g1.0"]
    browser.press(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    assert browser.text("#details:focus h3") == "twin (group 1)"
    browser.press(Keys.TAB, Keys.ENTER)
    assert browser.text("#details:focus h3") == "all"


def test_map_zooms_follows_a_search_and_picks_the_ringed_node(browser, classes):
    def spread():
        return browser.box("#map .scene circle")["width"]

    browser.open(classes.page, "#node=n4")
    browser.scroll_to("#map .viewer")
    before, ring = spread(), browser.centre("#map .selected")
    browser.point([(ring[0] + 6, ring[1])], down=False)
    assert browser.text("#map .tooltip") == "n4"
    wheel = ActionChains(browser.driver)
    wheel.scroll_from_origin(ScrollOrigin.from_viewport(*ring), 0, -400).perform()
    browser.wait(lambda: spread() > 1.3 * before)
    browser.point([browser.centre("#map .selected")])
    assert browser.text("#details h3") == "n4"
    before = spread()
    browser.find("#map .viewer").send_keys("+" * 8)
    browser.wait(lambda: spread() > 30 * before)
    browser.type("#search", "n6", Keys.ENTER)
    (x, y), frame = browser.centre("#map .selected"), browser.box("#map .viewer")
    assert frame["left"] < x < frame["right"] and frame["top"] < y < frame["bottom"]
    assert spread() > 30 * before


def test_phone_scrolls_over_the_map_and_a_tap_shows_the_details(browser, labels):
    browser.open(labels.page, "#label=g1", PHONE)
    assert browser.run("return document.documentElement.scrollWidth") <= PHONE[0]
    browser.scroll_to("#map .viewer")
    assert browser.box("#details h3")["bottom"] < 0
    browser.point([browser.centre("#map .selected")], kind="touch")
    browser.wait(lambda: 0 <= browser.box("#details h3")["top"] < PHONE[1] / 2)
    browser.scroll_to("#map .viewer")
    (x, y), top = browser.centre("#map .viewer"), browser.box("#map")["top"]
    fingers = ([(x + side * gap, y) for gap in (20, 50, 80)] for side in (-1, 1))
    browser.point(*fingers, kind="touch")
    assert browser.count("#map .zoomed") == 1
    browser.click("#map .zoom button", "↺")
    browser.point([(x, y - step) for step in range(0, 150, 30)], kind="touch")
    assert browser.count("#map .zoomed") == 0
    if browser.driver.name == "chrome":  # Firefox's driver sends touches, but never scrolls by them
        browser.wait(lambda: browser.box("#map")["top"] < top - 50)


def test_dots_are_nodes_and_diamonds_are_labels(browser, labels):
    browser.open(labels.page, "#label=g2.1")
    shapes = "return [...document.querySelectorAll(arguments[0])].map((e) => e.getAttribute('d').includes('a'))"  # fmt: skip  # noqa: E501
    assert set(browser.run(shapes, "#map .related")) == {True}
    assert browser.run(shapes, "#map .selected") == [False]


def test_link_shows_held_out_neighbours_too_and_marks_the_shared(browser, links, neighbours):
    learned = links.fitted.members[0].model.edge_weights()["curvature"]
    graph = links.fitted.problem.graph
    node = graph.ids[np.argmax(graph.degrees - np.diff(learned.indptr))]
    expected = links.predict([node], top=10)
    browser.open(links.page, address(node=node))
    assert set(browser.texts("#details > p:last-of-type a")) == neighbours[node]
    assert "held out for testing" in browser.text("#weights")
    assert browser.texts(".prediction .name") == expected["target"].tolist()
    np.testing.assert_allclose(numbers(browser), expected["probability"], rtol=0.05)
    shared = neighbours[node] & neighbours[expected["target"][0]]
    assert set(browser.texts(".star .supporter title")) == shared


def test_classes_are_named_and_weights_add_up(browser, classes, neighbours):
    hub = neighbours.map(len).idxmax()
    browser.open(classes.page, address(node=hub))
    names = [f"class {digit}" for digit in range(4)]
    assert sorted(browser.texts(".prediction .name")) == browser.texts("#map .legend text") == names
    head, *rows, _ = browser.rows("#weights table")
    assert head == ["neighbour", "curvature", "by curvature", "by attention"]
    weights = np.array([row[2:] for row in rows], float)
    np.testing.assert_allclose(weights.sum(axis=0), 1)
    learned = classes.fitted.members[0].model.edge_weights()["attention"]
    ids = classes.fitted.problem.graph.ids.tolist()
    assert weights[0, 1] == pytest.approx(learned[ids.index(hub), ids.index(rows[0][0])], abs=1e-3)


def test_every_figure_saves_as_svg(browser, classes):
    browser.open(classes.page)
    assert browser.count("figure:has(svg)") == browser.count("[aria-label^='Save SVG']") >= 7
    for figure, word in ("#map", "class 2"), ("#shape", "bridge-like"), ("#details", "predicted"):
        saved = ElementTree.fromstring(browser.save(f"{figure} button", "Save SVG"))
        assert word in [text.text for text in saved.iterfind(".//{*}text")]
        assert len(saved.findall(".//{*}path")) > 3


def test_users_text_stays_text(browser, report, tmp_path):
    clique = [(u, v) for u in MARKUP for v in MARKUP if u < v]
    known = dict(zip(MARKUP[:4], MARKUP[:2] * 2, strict=True))
    model = report(hb.NodeClassifier("khgcn", settings={"epochs": 3}, jobs=1).fit(clique, known))
    browser.open(model.page)
    assert "untested" in browser.text("#verdict h2")
    for name in MARKUP:
        browser.run("location.hash = arguments[0]", address(node=name))
        browser.wait(lambda name=name: browser.texts("#details h3") == [name])
        browser.settle()
        assert set(browser.texts(".open .star a title")) == set(MARKUP) - {name}
    assert browser.count("#injected") == 0
    assert {row[0] for row in browser.save_csv("#best button")[1:]} >= {"{{ 7 }}", "'=1+2"}
    assert "=1+2" in ElementTree.fromstring(browser.save("#map button", "Save SVG")).itertext()


@pytest.mark.parametrize("task", ["classes", "links", "labels"])
def test_released_model_lists_its_predictions_in_the_order_of_their_numbers(browser, report, task):
    model = report(hb.load(RELEASED / "models" / f"{task}-auto.hb"))
    browser.open(model.page)
    column = "score" if task == "links" else "probability"  # that of a good link is nearly 1
    expected = model.predict([browser.text("#details h3")], top=10)[column]
    np.testing.assert_allclose(numbers(browser), sorted(expected, reverse=True), rtol=0.05)


def test_geodesics_of_the_map_agree_with_the_geometry(browser, classes):
    browser.open(classes.page)
    rng, disk = np.random.default_rng(0), Poincare(1.0)
    ends = rng.uniform(-0.7, 0.7, (20, 2, 2))
    script = "return import('geodesic').then((m) => arguments[0].map((ends) => m.geodesic(...ends, 8)))"  # fmt: skip  # noqa: E501
    curves = torch.tensor(browser.run(script, ends.tolist()), dtype=torch.float64)
    np.testing.assert_allclose(curves[:, [0, -1]], ends, atol=1e-9)
    length = disk.distance(curves[:, :-1], curves[:, 1:]).sum(1)
    np.testing.assert_allclose(length, disk.distance(curves[:, 0], curves[:, -1]), rtol=1e-6)


def test_page_of_parts_links_menu_table_and_network(
    browser, tmp_path, edges, neighbours, monkeypatch
):
    monkeypatch.setattr(document, "_MAX_PLAIN_BYTES", 0)  # so that its data is gzipped
    curved = hb.curvature(edges)
    texts = pd.DataFrame({"text": ["=A1", "-3", "@x", 'a,"b"', " +1", "line\nbreak", "007", "é"]})
    parts = [Network("Drawing", curved, value="curvature"), Table("Edges", curved)]
    options = {"first": [Table("Texts", texts)], MARKUP[2]: parts}
    chart = histogram("Curvature", curved["curvature"], "curvature")
    write_page(tmp_path / "page.html", MARKUP[1], MARKUP, [chart, Choice("list", options)])
    browser.open(tmp_path / "page.html")
    assert browser.texts("h1, .lead") == [MARKUP[1], *MARKUP]
    write_table(texts, tmp_path / "texts.csv")
    assert browser.save("button", "Save CSV") == (tmp_path / "texts.csv").read_text("utf-8")
    browser.find("select").send_keys(Keys.DOWN)
    browser.wait(lambda: browser.count("tbody a"))
    browser.click("tbody a")
    browser.driver.refresh()
    node = curved["source"][0]
    browser.wait(lambda: browser.text(".details h3") == node)
    assert set(browser.texts(".details a")) == neighbours[node]

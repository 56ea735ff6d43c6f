import os
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import hyperbranch as hb
from hyperbranch.tasks import reporting

MARKUP = ["<b>bold</b>", "</script><i id='injected'>x</i>", "a&amp;b $x$", "<!--", "{{ 7 }}"]
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("HYPERBRANCH_REQUIRE_BROWSER") else pytest.skip)(
            "there is no chromium to test the page in"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a model's report. The test fails on any console error, or request to the network."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on(
        "request",
        lambda request: (
            request.url.startswith(("file:", "data:", "blob:")) or trouble.append(request.url)
        ),
    )

    def open_report(model):
        model.report(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


def look_up(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")
    assert page.text_content("#details h3") == text


@pytest.mark.parametrize(
    ("task", "method", "parts"),
    [
        ("classes", "auto", {"map", "weights"}),
        ("classes", "logistic", set()),
        ("links", "khgcn", {"map", "weights"}),
        ("links", "hime", {"map"}),
        ("links", "euc", {"map"}),
        ("labels", "auto", {"map"}),
        ("labels", "poincare", {"map"}),
        ("labels", "vote", set()),
    ],
)
def test_page_shows_what_applies_and_search_finds_a_nodes_predictions(
    fit, visit, task, method, parts
):
    model = fit(task, method)
    page = visit(model)
    assert {name for name in ("map", "weights") if page.locator(f"#{name}").count()} == parts
    look_up(page, "7")
    expect(page.locator("#details")).to_contain_text(model.predict(["7"]).iloc[0, 1])
    expect(page.locator("#scores .chosen")).to_contain_text(f"{model.scores.iloc[0, 1]:.3f}")


def test_label_shows_its_best_nodes_and_both_views_fit_a_phone(fit, visit):
    model = fit("labels")
    page = visit(model)
    page.set_viewport_size({"width": 380, "height": 800})
    look_up(page, "g1.2")
    assert (
        page.locator("#details .item button").all_text_contents()
        == model.predict(labels=["g1.2"], top=5)["node"].tolist()
    )
    page.click("[data-view=tsne]")
    expect(page.locator("#caption")).to_contain_text("t-SNE")
    page.wait_for_timeout(500)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_markup_in_ids_shows_as_typed(visit):
    ring = [(u, v) for u in MARKUP for v in MARKUP if u < v]
    page = visit(
        hb.NodeClassifier("khgcn", settings={"epochs": 3}).fit(
            ring, dict(zip(MARKUP[:4], MARKUP[:2] * 2, strict=True))
        )
    )
    for name in MARKUP:
        look_up(page, name)
        assert name in page.locator("#map .annotation-text").all_text_contents()
        spokes = page.locator("#weights_curvature .angularaxistick text").all_text_contents()
        assert {text[:-5] for text in spokes} == set(MARKUP) - {name}
    hovered = page.evaluate(
        "() => { Plotly.Fx.hover('map', [{curveNumber: 0, pointNumber: 0}]); "
        "return document.querySelector('#map .hovertext').textContent }"
    )
    assert hovered in MARKUP
    assert page.locator("#injected").count() == 0


def test_page_says_what_it_sampled(fit, tmp_path, monkeypatch):
    monkeypatch.setitem(reporting._DETAILED, "links", 60)
    fit("links", "rhime").report(tmp_path / "report.html")
    assert "a random sample of 60 of the 120 nodes" in (tmp_path / "report.html").read_text("utf-8")


def test_disk_keeps_each_distance_from_the_origin(fit):
    model = fit("classes", "khgcn")
    drawn = pd.concat(
        pd.Series(np.hypot(trace.x, trace.y), trace.text) for trace in model.figures()["disk"].data
    )
    points = model.embeddings().set_index("id").loc[drawn.index]
    np.testing.assert_allclose(
        drawn, np.sqrt(points["c"]) * np.linalg.norm(points.loc[:, "x0":], axis=1), atol=2e-4
    )

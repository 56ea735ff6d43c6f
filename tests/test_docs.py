"""The manual's examples, on small tables that have the demo's names. `sh` blocks are run."""

import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest

import hyperbranch as hb
from hyperbranch.data.stored import Stored
from hyperbranch.models import registry

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
STAND_INS = {
    "robin": "n4",
    "kiwi": "n5",
    "ostrich": "n9",
    "bird.n.01": "g1",
    "edible_fruit.n.01": "g2.0",
}


def blocks(page, language):
    text = page.read_text("utf-8")
    for word, stand_in in STAND_INS.items():
        text = text.replace(word, stand_in)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture(scope="module")
def demo_like(groups, fit, tmp_path_factory):
    folder = shutil.copytree(groups, tmp_path_factory.mktemp("manual") / "demo")
    shutil.copy(folder / "annotations.tsv", folder / "known.tsv")
    fit("labels").save(folder / "model.hb")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.stem != "contributing" and blocks(p, "(?:sh|python)")],
    ids=lambda page: page.stem,
)
def test_examples_run_as_written(page, demo_like, cli, monkeypatch):
    monkeypatch.chdir(demo_like)
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line.startswith("hyperbranch "):
            done = cli(*shlex.split(line, comments=True)[1:])
            assert done.status == 0, done.err
        else:
            subprocess.run(line, shell=True, check=True)
    for code in blocks(page, "python"):
        exec(code, {})


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^)#:]+)#?([^):]*)\)", page.read_text("utf-8")):
            assert (page.parent / name).exists(), (page, name)
            if anchor:
                text = (page.parent / name).read_text("utf-8")
                headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, (page, anchor)


def test_every_method_and_setting_is_in_the_manual():
    words = set(re.findall(r"`([\w-]+)`", "".join(page.read_text("utf-8") for page in PAGES)))
    for methods in registry.METHODS.values():
        for name, method in methods.items():
            assert {name, *method.model.settings_class.model_fields} - words == set()


def test_method_takes_one_file_and_one_line(groups, monkeypatch, request, tmp_path):
    page, module = (
        ROOT / "docs" / "contributing.md",
        types.ModuleType("hyperbranch.models.links.common"),
    )
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(blocks(page, "python")[0], vars(module))
    # The example's class is forgotten afterwards, or other tests would look for its pin.
    request.addfinalizer(lambda: Stored.by_stored_name.pop(module.CommonNeighbours.stored_as))
    monkeypatch.setitem(
        registry.LINKS, *eval(f"{{{blocks(page, 'text')[0]}}}", vars(registry)).popitem()
    )
    hb.LinkPredictor("common-neighbours").fit(groups / "edges.tsv").save(tmp_path / "model.hb")
    model = hb.load(tmp_path / "model.hb")
    assert model.scores["auroc"][0] > 0.7
    assert len(model.predict(["n5"])) == 10


def test_each_function_of_the_table_of_formulas_exists():
    page = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    names = re.findall(r"`(\w+(?:\.\w+)+)`", page.split("## From formula")[1].split("\n## ")[0])
    assert len(names) > 15
    for name in names:
        pkgutil.resolve_name(f"hyperbranch.{name}")

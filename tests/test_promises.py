"""What is released stays. Add to the files in released/, and never change what is there."""

import importlib
import inspect
import json
import logging
import pkgutil
import shutil
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import hyperbranch as hb
from hyperbranch.cli import app
from hyperbranch.data.stored import Stored
from hyperbranch.io.records import field_names
from scripts import pin_release

RELEASED = Path(__file__).parent / "released"


def pinned(pattern):
    paths = sorted(RELEASED.glob(f"version-*/{pattern}"))
    return [pytest.param(path, id=f"{path.parents[1].name}-{path.stem}") for path in paths]


def public():
    """Each public function, class and method, by its dotted name."""
    found = {name: getattr(hb, name) for name in hb.__all__}
    for package in "geometry", "nn":
        module = found.pop(package)
        found |= {f"{package}.{name}": getattr(module, name) for name in module.__all__}
    estimator = ["fit", "predict", "embeddings", "export", "report", "figures", "save"]
    methods = {
        "Graph": ["from_edges", "from_networkx", "from_scipy", "from_pyg", "to_networkx"],
        **dict.fromkeys(["NodeClassifier", "LinkPredictor", "LabelPredictor"], estimator),
        **{
            f"geometry.{name}": ["exp0", "log0", "exp", "log", "transport", "distance"]
            for name in hb.geometry.__all__
        },
        "nn.CurvatureConv": ["forward"],
    }
    return found | {
        f"{owner}.{name}": getattr(found[owner], name)
        for owner in methods
        for name in methods[owner]
    }


def signatures():
    """One line a parameter. The place counts for those that may be given by position."""
    for name, thing in public().items():
        yield name
        if name not in ("Graph", "Taxonomy", "InputError"):
            for place, parameter in enumerate(inspect.signature(thing).parameters.values()):
                where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else place
                yield f"{name} {where} {parameter.replace(annotation=parameter.empty)}"


def flags(command, path="hyperbranch"):
    for parameter in command.params:
        yield f"{path} {' '.join(parameter.opts + parameter.secondary_opts)}"
    for name, below in getattr(command, "commands", {}).items():
        yield from flags(below, f"{path} {name}")


def interface():
    return [*signatures(), *flags(typer.main.get_command(app))]


def test_interface_is_the_pinned_one():
    assert set(interface()) == set((RELEASED / "interface.txt").read_text().splitlines())


def test_each_public_name_has_a_docstring():
    assert [name for name, thing in public().items() if not inspect.getdoc(thing)] == []


def read(path, like):
    """A pinned table, with its text as text."""
    text = {name: str for name in like if not pd.api.types.is_numeric_dtype(like[name])}
    empty = {name: [""] for name in like if name not in text}
    return pd.read_csv(path, sep="\t", dtype=text, keep_default_na=False, na_values=empty)


def without_pairs_on_a_threshold(found, expected):
    """Version 1's trees split at the very values of training pairs, whose last bit depends on the
    processor. So the release itself scores about one pair in a thousand otherwise elsewhere."""
    scores = [table.set_index(["source", "target"])["score"] for table in (found, expected)]
    same = [np.isclose(one, other[one.index], 1e-4, 1e-5) for one, other in (scores, scores[::-1])]
    assert same[0].mean() > 0.995
    return found[same[0]], expected[same[1]]


@pytest.mark.parametrize("path", pinned("models/*.hb"))
def test_released_model_gives_its_whole_prediction_table(path):
    model = hb.load(path)
    found = model.predict(top="all")
    expected = read(path.with_suffix(".tsv.gz"), found)
    assert found.columns[: expected.shape[1]].tolist() == expected.columns.tolist()
    if model.task == "links" and "boosted" in model.fitted.predictors:
        found, expected = without_pairs_on_a_threshold(found, expected)
    # Rows whose scores differ by rounding alone may swap, so the order is checked apart.
    ranked_by = "score" if "score" in expected else "probability"
    np.testing.assert_allclose(found[ranked_by], expected[ranked_by], rtol=1e-4, atol=1e-5)
    keys = expected.columns[:2].tolist()
    found, expected = (
        table[expected.columns.drop("rank", errors="ignore")].sort_values(keys, ignore_index=True)
        for table in (found, expected)
    )
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-4, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("path", pinned("models/*-auto.hb"))
def test_released_model_can_be_drawn_and_saved_again(path, tmp_path):
    model = hb.load(path)
    assert "disk" in model.figures()
    model.save(tmp_path / "again.hb")
    pd.testing.assert_frame_equal(hb.load(tmp_path / "again.hb").predict(), model.predict())


@pytest.mark.slow
@pytest.mark.parametrize("folder", pinned("checkpoints/*"))
def test_released_checkpoint_resumes_to_the_points_of_that_release(folder, tmp_path, caplog):
    settings = json.loads((folder / "settings.json").read_text())
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    with caplog.at_level(logging.INFO, "hyperbranch"):
        model = pin_release.fit(
            folder.parents[1] / "inputs",
            *folder.name.split("-"),
            settings,
            checkpoint=tmp_path,
            resume=True,
        )
    assert "Resuming from" in caplog.text
    found = model.embeddings("tangent")
    expected = read(folder / "points.tsv.gz", found)
    np.testing.assert_allclose(found.filter(regex="^x"), expected.filter(regex="^x"), atol=1e-3)


def test_stored_names_are_the_declared_ones():
    """format.txt lists the file format. Add to it, and never change what is there."""
    for module in pkgutil.walk_packages(hb.__path__, "hyperbranch."):
        if ".cli" not in module.name and "__main__" not in module.name:
            importlib.import_module(module.name)
    names = {
        f"{name}.{field}" if field else name
        for name, kind in Stored.by_stored_name.items()
        if kind.__module__.startswith("hyperbranch") and is_dataclass(kind)
        for field in ["", *field_names(kind)]
    }
    assert set((RELEASED / "format.txt").read_text().split()) <= names

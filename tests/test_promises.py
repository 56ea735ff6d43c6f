"""What is released stays. Add to the files in released/, and never change what is there."""

import inspect
from pathlib import Path

import pandas as pd
import pytest
import typer

import hyperbranch as hb
from hyperbranch.cli import app

RELEASED = Path(__file__).parent / "released"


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


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.hb")), ids=lambda path: path.stem)
def test_released_model_opens_and_predicts_as_it_did(path):
    model = hb.load(path)
    found = model.predict(["007", "n110"], top=1).filter(
        regex="node|source|target|class|label$|probability"
    )
    expected = pd.read_csv(path.with_suffix(".tsv"), sep="\t", dtype=found.dtypes.to_dict())
    pd.testing.assert_frame_equal(found, expected, atol=1e-3)
    assert "disk" in model.figures()
